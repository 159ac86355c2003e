"""A verdict on a script: the engine's faults, and the traps that the engine lets pass."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec

from handlers.music.brackets import Slip
from handlers.music.faults import explain, uncalled_method
from handlers.music.hazards import hazards, outside_key
from handlers.music.outline import Outline
from handlers.music.packs import OwnSamples, Packs, missing_sounds
from handlers.music.score import Score, bars_in_words
from handlers.music.syntax import Script
from schemas.changes import JsonObject
from schemas.errors import Refusal
from schemas.music.engine import Fault, Remark, Run, Verdict

_REMARKS_SHOWN = 20
_CONTEXT_CHARACTERS = 120
_FASTEST_LIKELY_BPM = 300
_FIRST_SHOWN = re.compile(r" It first shows in cycle \d+\.$")


def judge(score: Score, packs: Packs, own: OwnSamples, key: str | None = None) -> Verdict:
    outline, run, script = score.outline, score.run, score.outline.script
    faults, unchecked = run.faults, [f"{name}, which needs a browser" for name in run.unchecked]
    # With nothing to load, whatever the script then expects to find is missing.
    if faults and faults[0].kind == "thrown" and _loads_code(script, run):
        faults, unchecked = [], [*unchecked, "the rest, which depends on what it downloads"]
    errors: list[Slip] = []
    warnings: list[Slip] = []
    for fault in faults:
        (warnings if _may_be_meant(fault, score) else errors).append(
            explain(fault, outline, run.names)
        )
    if not run.is_parsed:
        unchecked.append(f"the whole script. {run.no_engine}")
    elif run.no_engine:
        unchecked.append(f"anything but JavaScript syntax. {run.no_engine}")
    elif run.cycles:
        errors += [] if errors else _uncalled(outline, run)
        missing, unlisted = missing_sounds(script, run, packs, own)
        warnings += missing
        warnings += [*_unheard(score, bool(errors)), *_odd_tempo(score), *outside_key(score, key)]
        warnings += hazards(score)
        unchecked += unlisted
        if run.cycles < run.wanted:
            bars = bars_in_words([(run.cycles + 1, run.wanted)])
            unchecked.append(f"{bars}, which are past the limit on work for one check")
    if all(fault.kind != "syntax" for fault in faults):
        warnings += [*_labels(outline), *_interpolations(script)]
    return Verdict(
        valid=not errors,
        errors=_remarks(script, errors),
        warnings=_remarks(script, warnings),
        checked="nothing" if not run.is_parsed else "syntax only" if run.no_engine else "engine",
        cycles_checked=run.cycles,
        not_checked=unchecked,
    )


def accepted(verdict: Verdict | None, before: Verdict | None = None) -> JsonObject:
    """What a write says of its code, or its refusal. The faults that it had `before` may stay."""
    if verdict is None:
        return {"validation": None, "draft": True}
    validation = msgspec.to_builtins(verdict)
    if verdict.checked == "nothing":
        warning = f"Saved unchecked. Not run: {verdict.not_checked[-1]}"
        return {"validation": validation, "draft": False, "warning": warning}
    if verdict.valid:
        return {"validation": validation, "draft": False}
    if not (errors := new_errors(verdict, before)):
        old = verdict.errors[0]
        warning = (
            f"Saved, but the song still has a fault that it had. Line {old.line}: {old.message}"
        )
        if not verdict.cycles_checked:
            warning += " It stops the script, so this edit could not be run."
        return {"validation": validation, "draft": False, "warning": warning}
    first = errors[0]
    raise Refusal(
        "validation_error",
        f"Nothing was saved. Line {first.line}, column {first.column}: {first.message}",
        line=first.line,
        column=first.column,
        suggestion=first.suggestion,
        context=first.context,
        errors=validation["errors"],
        warnings=validation["warnings"],
    )


def new_errors(verdict: Verdict, before: Verdict | None) -> list[Remark]:
    """Those on a line that has not changed are matched first."""
    if before is None or (before.cycles_checked and not verdict.cycles_checked):
        old: list[Remark] = []
    else:
        old = before.errors
    spare = Counter(_FIRST_SHOWN.sub("", error.message) for error in old)
    lines = {error.context for error in old}
    new = []
    for error in sorted(verdict.errors, key=lambda error: error.context not in lines):
        spare[message := _FIRST_SHOWN.sub("", error.message)] -= 1
        if spare[message] < 0:
            new.append(error)
    return new


def _may_be_meant(fault: Fault, score: Score) -> bool:
    """voicing() drops what is no chord: here a name of the song's own, or some voiced notes."""
    if not (found := re.search(r'unknown chord "(.*)"', fault.message)):
        return False
    if found[1] != "undefined":
        return found[1] in score.outline.parts
    around = (v.body for v in score.outline.voices if v.body.holds(fault.offset or 0))
    return any("chord(" in score.outline.script.text[start:end] for start, end in around)


def _loads_code(script: Script, run: Run) -> bool:
    return "fetch" in run.unchecked or any(script.nodes("import"))


def _uncalled(outline: Outline, run: Run) -> Iterator[Slip]:
    if outline.voices and not run.events:
        start, end = outline.voices[-1].body
        if last := re.search(r"\)\s*\.\s*(?![dpq]\d$)(\w+)$", outline.script.text[start:end]):
            yield uncalled_method(start + last.start(1), last[1])


def _unheard(score: Score, has_errors: bool) -> Iterator[Slip]:
    outline, run = score.outline, score.run
    if has_errors or run.unchecked or run.cycles < run.wanted:
        return
    if not run.events:
        offset = outline.voices[0].whole.start if outline.voices else 0
        what = f"makes no sound in {run.cycles} cycles" if outline.statements else "is empty"
        yield Slip(offset, f"The script {what}.", None if outline.voices else '$: s("bd sd")')
    elif not any(voice.is_soloed for voice in outline.voices) and not score.heard[-1].sounds:
        for voice, heard in zip(outline.voices, score.heard, strict=False):
            source = outline.script.text[slice(*voice.body)]
            # A voice may only set the tempo, or hold other voices.
            is_meant = ".hush()" in source or voice.is_muted or voice.layers or "cps(" in source
            if voice.kind == "labelled" and not (heard.sounds or is_meant):
                message = f"The voice {voice.name} makes no sound in {run.cycles} cycles."
                yield Slip(voice.whole.start, message)


def _odd_tempo(score: Score) -> Iterator[Slip]:
    """A tempo is called too fast only where the drums themselves count four beats to a cycle."""
    settings = ("setcpm", "setcps", "cpm", "cps")
    calls = [call for call in score.outline.script.calls if call.name.lower() in settings]
    if score.run.cps <= 0:
        yield Slip(calls[0].start if calls else 0, "The tempo is not above 0, so nothing plays.")
        return
    speed = score.tempos[0][1]
    for call in calls:
        given, is_in_seconds = "".join(call.arguments), call.name.endswith("s")
        bpm = speed * 240 if is_in_seconds else score.tempo.bpm
        if re.fullmatch(r"\d{2,3}", given) and bpm > _FASTEST_LIKELY_BPM:
            message = (
                f"This counts cycles, not beats: with four beats to a cycle it is {bpm:g} BPM."
            )
            yield Slip(call.start, message, f"{call.name[:-1]}m({given}/4)")


def _labels(outline: Outline) -> Iterator[Slip]:
    labelled = [voice for voice in outline.voices if voice.kind == "labelled"]
    for voice in labelled:
        if voice.is_soloed and voice.label != "S$" and len(labelled) > 1:
            message = f"A label that starts with a capital S solos it, so {voice.label} silences "
            yield Slip(voice.whole.start, message + "the other voices.", "s" + voice.label[1:])
    named = [voice for voice in labelled if "$" not in voice.label and not voice.is_muted]
    remaining = Counter(voice.label for voice in named)
    for voice in named:
        remaining[voice.label] -= 1
        if remaining[voice.label]:
            message = f"The label {voice.label} is used again below, and only the last one plays."
            yield Slip(voice.whole.start, message, f"{voice.label}2")

    source = outline.script.source
    bare = [n for n in outline.bare_patterns if not re.search(r"\.(p\(|[dp]\d\b)", source(n))]
    if any(not voice.is_muted for voice in labelled):
        message = "This pattern has no label, so it does not play beside those that have."
    else:
        message = "Without labels only the last pattern plays, so this one is not heard."
        bare = [node for node in bare if node.parent != outline.statements[-1]]
    for node in bare:
        yield Slip(node.start_byte, message, "Start each pattern with $:")


def _interpolations(script: Script) -> Iterator[Slip]:
    for node in script.nodes("template_substitution") if "${" in script.text else ():
        message = "Backticks make a pattern, and Strudel drops all of it from ${ on."
        yield Slip(node.start_byte, message, "Join 'plain' + 'strings' and pass them to mini(...)")


def _remarks(script: Script, slips: Iterable[Slip]) -> list[Remark]:
    """One for each place. The last is kept, since a cause is found after its symptom."""
    at = {slip.offset: slip for slip in slips}
    remarks = []
    for slip in sorted(at.values(), key=lambda slip: slip.offset)[:_REMARKS_SHOWN]:
        line, column = script.line_of(slip.offset), script.column_of(slip.offset)
        start = max(column - _CONTEXT_CHARACTERS * 2 // 3, 0)
        context = script.lines[line - 1][start : start + _CONTEXT_CHARACTERS]
        suggestion = slip.suggestion and slip.suggestion[: _CONTEXT_CHARACTERS * 2]
        remarks.append(Remark(line, column, slip.message[:600], suggestion, context))
    return remarks
