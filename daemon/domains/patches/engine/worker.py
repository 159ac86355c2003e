"""The child process: says that it is ready, runs one patch in a new engine, and again.

V8 alone has no files, network or processes, and nothing of Python's is exposed to it.
"""

import json
import posixpath
import re
import sys
import time
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from py_mini_racer import JSEvalException, JSTimeoutException, MiniRacer

from daemon.api import answer, keep, requests
from daemon.domains.patches.engine import sound
from handlers.patches.running.gaps import judge
from projections.audio.sound import Samples, Sound
from projections.files import sha256
from schemas.changes import JsonObject
from schemas.errors import Refusal, shortened
from schemas.limits import RENDER_CACHE_BYTES
from schemas.patches import limits
from schemas.patches.engine import Job, Outcome

_IMPORT = re.compile(r'^import (?:(?:\* as )?(\{[^}]*\}|\w+) from )?"([^"]+)";', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:const|class|function) (\w+))", re.MULTILINE)
_LIMITS = {
    "samples": limits.RUN_SAMPLES,
    "messages": limits.RUN_MESSAGES_AT_ONCE,
    "loops": limits.RUN_LOOPS_IN_A_SAMPLE,
    "depth": limits.RUN_STACK_DEPTH,
}
# After this long, V8 has compiled the patch and its speed is known.
_SETTLED_SECONDS = 4


class _Finished(msgspec.Struct):
    outcome: Outcome
    # How many channels were recorded.
    output: int
    probes: list[int]


@cache
def _script() -> str:
    """V8 alone has no modules, so each becomes a function, after those that it imports."""
    parts: dict[str, str] = {}

    def add(name: str) -> None:
        def imported(found: re.Match[str]) -> str:
            if (other := posixpath.normpath(posixpath.join(name, "..", found[2]))) not in parts:
                add(other)
            return f'const {found[1]} = modules["{other}"];' if found[1] else ""

        text = _IMPORT.sub(imported, (Path(__file__).parent / name).read_text("utf-8"))
        names = ", ".join(found[2] for found in _EXPORT.finditer(text))
        body = _EXPORT.sub(r"\1", text)
        parts[name] = f'modules["{name}"] = (() => {{ {body}\nreturn {{ {names} }}; }})();'

    add("main.js")
    joined = "\n".join(parts.values())
    start = 'const engine = (() => { "use strict"; const modules = {};'
    return f'{start}\n{joined}\nreturn Object.freeze(modules["main.js"]); }})();'


class Engine:
    """It runs one job."""

    def __init__(self) -> None:
        self._v8 = MiniRacer()
        self._v8.eval(_script())

    def close(self) -> None:
        self._v8.close()

    def table(self) -> JsonObject:
        table: JsonObject = json.loads(str(self._v8.eval("engine.table()")))
        return table

    def run(self, job: Job) -> tuple[Outcome, Sound | None, list[Sound | None]]:
        """What happened, with the sound at the output and at each probe."""
        files = {}
        for name, data in job.sounds.items():
            if file := sound.decoded(data):
                self._array(f"file {name}", file.samples.size)[:] = file.samples.ravel()
                files[name] = {"rate": file.rate, "channels": file.samples.shape[1]}
        frames = max(round(job.seconds * job.rate), 1)
        if job.input.kind != "silence":
            given = sound.input_for(job.input, frames, job.rate)
            self._array("input", given.size)[:] = given.ravel()
        bare = msgspec.structs.replace(
            job, sounds={}, input=msgspec.structs.replace(job.input, file=b"")
        )
        arguments = json.dumps(msgspec.json.encode([bare, _LIMITS, files]).decode())
        self._v8.eval(f"engine.start(...JSON.parse({arguments}))")
        self._advance()
        done = msgspec.json.decode(str(self._call("engine.finish()")), type=_Finished)
        judge(job, done.outcome)

        def recorded(name: str, channels: int) -> Sound | None:
            each = [self._array(f"{name} {n}")[:frames] for n in range(channels)]
            return Sound(np.stack(each, axis=1), job.rate) if each else None

        probed = [recorded(f"probe {n}", count) for n, count in enumerate(done.probes)]
        return done.outcome, recorded("output", done.output), probed

    def _array(self, name: str, length: int = 0) -> Samples:
        """V8's own memory, and not a copy."""
        memory = self._v8.eval(f"engine.array({json.dumps(name)}, {length})")
        assert isinstance(memory, memoryview)
        return np.frombuffer(memory, np.float32)

    def _call(self, code: str) -> object:
        try:
            return self._v8.eval(code, timeout_sec=limits.RUN_STALL_SECONDS)
        except JSTimeoutException:
            box = self._v8.eval("engine.culprit()", timeout_sec=1) or "The patch"
            message = f"{box} is still busy with one message after {limits.RUN_STALL_SECONDS} s."
            raise Refusal("limit_exceeded", f"{message} Look for an endless loop.") from None

    def _advance(self) -> None:
        began = loaded = time.monotonic()
        while (share := self._call("engine.advance()")) is not True:
            if not isinstance(share, int | float):
                raise Refusal("limit_exceeded", str(share))
            now, most = time.monotonic(), limits.RUN_WALL_SECONDS
            # How long it takes to load says nothing of how long it takes to play.
            loaded = loaded if share else now
            spent, playing = now - began, now - loaded
            if spent > most or (playing > _SETTLED_SECONDS and playing > 3 * most * share):
                message = f"It would take more than {most} s: {share:.0%} took {spent:.0f} s."
                raise Refusal("limit_exceeded", f"{message} Ask for fewer seconds.")


def outcome_of(engine: Engine, job: Job, cache_folder: Path) -> Outcome:
    try:
        outcome, output, probed = engine.run(job)
    except Refusal as refusal:
        return Outcome(refusal=refusal.as_reply())
    except (JSEvalException, msgspec.DecodeError) as error:
        print(error, file=sys.stderr)
        why = shortened(str(error).partition("\n")[0])
        return Outcome(
            refusal=Refusal("validation_error", f"It breaks the engine: {why}").as_reply()
        )
    is_impulse = job.input.kind == "impulse"
    for watched, heard in zip(outcome.probes, probed, strict=True):
        watched.heard = heard and sound.heard(heard)
    if output:
        outcome.heard = sound.heard(output, job.input.level if is_impulse else None)
        outcome.picture = sound.picture_of(job, outcome, output)
        outcome.wav = _cached(output.wav(), cache_folder)
    return outcome


def _cached(wav: bytes, folder: Path) -> str | None:
    """Gives its path within the workspace."""
    path = folder / f"{sha256(wav)}.wav"
    try:
        keep(path, wav, RENDER_CACHE_BYTES)
    except OSError as error:
        print(error, file=sys.stderr)
        return None
    return path.relative_to(folder.parent.parent).as_posix()


def main(cache_folder: str) -> None:
    lines = requests()
    while True:
        engine = Engine()
        answer("ready")
        answer(outcome_of(engine, msgspec.json.decode(next(lines), type=Job), Path(cache_folder)))
        engine.close()


if __name__ == "__main__":
    main(sys.argv[1])
