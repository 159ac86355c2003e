"""A verdict on a script: the engine's faults, and the traps that the engine lets pass."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec

from handlers.music.brackets import Slip
from handlers.music.faults import explain, uncalled_method
from handlers.music.outline import Outline
from handlers.music.packs import Packs, missing_sounds
from handlers.music.syntax import Script
from schemas.changes import JsonObject
from schemas.errors import Refusal
from schemas.music.engine import Probe, Remark, Run, Verdict

_REMARKS_SHOWN = 20
_CONTEXT_CHARACTERS = 120
_FASTEST_LIKELY_BPM = 300
_LOUDEST_LIKELY_GAIN = 4


def probe_of(outline: Outline) -> Probe:
    return Probe(outline.script.text, tuple(voice.body for voice in outline.voices))


def judge(outline: Outline, run: Run, packs: Packs) -> Verdict:
    script = outline.script
    faults, unchecked = run.faults, [f"{name}, which needs a browser" for name in run.unchecked]
    # With nothing to load, whatever the script then expects to find is missing.
    if faults and faults[0].kind == "thrown" and _loads_code(script, run):
        faults, unchecked = [], [*unchecked, "the rest, which depends on what it downloads"]
    errors = [explain(fault, outline, run.names) for fault in faults]
    warnings: list[Slip] = []
    if run.no_engine:
        unchecked.append(f"anything but JavaScript syntax. {run.no_engine}")
    elif run.cycles:
        errors += _uncalled(outline, run)
        warnings, unlisted = missing_sounds(script, run, packs)
        warnings += [*_unheard(outline, run, bool(errors)), *_unlikely(script, run)]
        unchecked += unlisted
    if all(fault.kind != "syntax" for fault in faults):
        warnings += [*_labels(outline), *_interpolations(script)]
    return Verdict(
        valid=not errors,
        errors=_remarks(script, errors),
        warnings=_remarks(script, warnings),
        checked="syntax only" if run.no_engine else "engine",
        cycles_checked=run.cycles,
        not_checked=unchecked,
    )


def accepted(verdict: Verdict | None) -> JsonObject:
    """What a write says of its code, or its refusal."""
    if verdict is None:
        return {"validation": None, "draft": True}
    validation = msgspec.to_builtins(verdict)
    if verdict.valid:
        return {"validation": validation, "draft": False}
    first = verdict.errors[0]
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


def _loads_code(script: Script, run: Run) -> bool:
    return "fetch" in run.unchecked or any(script.nodes("import"))


def _uncalled(outline: Outline, run: Run) -> Iterator[Slip]:
    if outline.voices and not any(heard.sounds for heard in run.heard):
        start, end = outline.voices[-1].body
        if last := re.search(r"\)\s*\.\s*(?![dpq]\d$)(\w+)$", outline.script.text[start:end]):
            yield uncalled_method(start + last.start(1), last[1])


def _unheard(outline: Outline, run: Run, has_errors: bool) -> Iterator[Slip]:
    if has_errors or run.unchecked:
        return
    if not any(heard.sounds for heard in run.heard):
        offset = outline.voices[0].whole.start if outline.voices else 0
        what = f"makes no sound in {run.cycles} cycles" if outline.statements else "is empty"
        yield Slip(offset, f"The script {what}.", None if outline.voices else '$: s("bd sd")')
    elif not any(voice.is_soloed for voice in outline.voices) and not run.heard[-1].sounds:
        for voice, heard in zip(outline.voices, run.heard, strict=False):
            is_hushed = ".hush()" in outline.script.text[slice(*voice.body)]
            if voice.kind == "labelled" and not (heard.sounds or voice.is_muted or is_hushed):
                message = f"The voice {voice.name} makes no sound in {run.cycles} cycles."
                yield Slip(voice.whole.start, message)


def _unlikely(script: Script, run: Run) -> Iterator[Slip]:
    tempo = next((call for call in script.calls if call.name.lower() in ("setcpm", "setcps")), None)
    if tempo and (bpm := run.cps * 240) > _FASTEST_LIKELY_BPM:
        given = tempo.arguments[0] if tempo.arguments else ""
        if re.fullmatch(r"\d{2,3}", given):
            message = (
                f"This counts cycles, not beats: with four beats to a cycle it is {bpm:g} BPM."
            )
            yield Slip(tempo.start, message, f"setcpm({given}/4)")
    gains = (span[1] for heard in run.heard if (span := heard.controls.get("gain")))
    if (loudest := max(gains, default=0)) > _LOUDEST_LIKELY_GAIN:
        calls = [call for call in script.calls if call.name == "gain"]
        written = [call for call in calls if f"{loudest:g}" in "".join(call.arguments)]
        message = f"A gain of {loudest:g} is very loud. 1 is full volume."
        yield Slip(next((call.start for call in written or calls), 0), message, "gain(0.8)")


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
