"""The engine's answers to a show."""

import asyncio

from daemon.api import Call
from daemon.domains.music.service import Music
from handlers.music import performing, records
from handlers.music.arrangement import Part
from handlers.music.score import Score, probe_of
from handlers.music.verdict import judge
from schemas.changes import JsonObject
from schemas.errors import Refusal
from schemas.music.performing import GetNotes, GetScore


async def get_score(call: Call[Music], read: GetScore) -> JsonObject:
    script = records.checked_script(read.script, "script")
    score, verdict = await call.service.check(call.state, script)
    _require_engine(score)
    return await asyncio.to_thread(performing.described, score, verdict, read)


async def get_notes(call: Call[Music], read: GetNotes) -> JsonObject:
    end = read.begin + read.bars
    score = await call.service.score(records.checked_script(read.script, "script"))
    errors = []
    if not score.covers(part := Part("", read.begin, end)):
        # Not cached: a show asks for each bar once, and may go on for hours.
        probe = probe_of(score.outline, read.begin, end)
        score = Score(score.outline, await call.service.engine.run(probe))
        if score.run.faults:
            packs = call.service.knowledge(call.state).packs
            errors = (await asyncio.to_thread(judge, score, packs, {})).errors
    _require_engine(score)
    if not score.covers(part):
        raise Refusal("limit_exceeded", f"The engine gave up on bars {read.begin + 1} to {end}.")
    notes = await asyncio.to_thread(performing.notes_in, score, part)
    return notes | {"errors": [(error.line, error.message) for error in errors]}


def _require_engine(score: Score) -> None:
    if score.run.no_engine:
        raise Refusal("unavailable", score.run.no_engine)
