"""A song as a file for the console to download. It goes to the cache, and not into the log."""

import asyncio
import time

from daemon.api import Call, keep
from daemon.domains.music.exchanging import as_midi
from daemon.domains.music.hearing import rendered, warnings_of
from daemon.domains.music.render.jobs import Unfinished, Work
from daemon.domains.music.selecting import Selected, select
from daemon.domains.music.service import Music
from projections.files import sha256
from schemas.changes import JsonObject
from schemas.limits import RENDER_CACHE_BYTES
from schemas.music import limits
from schemas.music.hearing import ExportSong
from schemas.music.playback import BounceSong


async def bounce(call: Call[Music], command: BounceSong) -> JsonObject:
    service, began = call.service, time.monotonic()
    chosen = await select(service, call.state, command)
    if command.format == "mid":
        export = await asyncio.to_thread(as_midi, ExportSong(output_path="song.mid"), chosen)
        return export.reply | await asyncio.to_thread(_cached, service, export.data, "mid")
    key = command, chosen.whole.outline.script.text
    try:
        return await service.jobs.result(
            key, lambda work: _as_wav(service, chosen, work), call.report, began
        )
    except Unfinished as unfinished:
        return unfinished.reply


async def _as_wav(service: Music, chosen: Selected, work: Work) -> JsonObject:
    work.total = chosen.score.seconds(chosen.part.begin, chosen.part.end)
    mix = await rendered(service, chosen, (), work, limits.BOUNCE_SECONDS)

    def finish() -> JsonObject:
        from projections.audio.measure import peak_db

        warnings = [*warnings_of(chosen, mix, peak_db(mix.sound)), *mix.outcome.errors]
        return {"warnings": warnings} | _cached(service, mix.sound.wav(), "wav")

    return chosen.reply() | await asyncio.to_thread(finish)


def _cached(service: Music, data: bytes, suffix: str) -> JsonObject:
    name = f"{sha256(data)}.{suffix}"
    keep(service.host.workspace.private / "renders" / name, data, RENDER_CACHE_BYTES)
    return {"file": name}
