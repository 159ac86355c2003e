"""The say tool, and getting a show's lines ready."""

from contextlib import suppress

from daemon.api import Call, now_ms
from daemon.domains.face.service import FaceService
from handlers.face.speech import checked_text, has_other_script, mimed, plain_text
from handlers.state import Export
from schemas.changes import JsonObject
from schemas.errors import Refusal
from schemas.face.speech import LINE_CHARACTERS, LineSpoken, Utterance
from schemas.face.tools import PrepareLines, Say

_ESTIMATED = "`seconds` is estimated from the text."


async def say(call: Call[FaceService], command: Say) -> Export:
    text, lines, at = checked_text(command), call.service.lines, now_ms()
    await call.service.find_displays()
    display = call.service.roster.key_of(command.display)
    is_performed = not (command.dry_run or call.proposal)
    if is_performed and not command.interrupt:
        lines.require_room(sum("sound" in reply for reply in call.earlier))
    if not text:
        said = Utterance()
    elif is_performed or command.output_path:
        said = await lines.get_ready(text, call.report, whole=bool(command.output_path))
    else:
        said = mimed(text, _ESTIMATED)
    if command.output_path and not said.wav:
        message = f"There is no sound to write. {said.problem}"
        raise Refusal("unavailable", message, field="output_path")
    seconds = round(said.seconds + said.later, 3)
    reply: JsonObject = {"seconds": seconds, "sound": None, "delivered_to": []}
    if said.later:
        reply["estimated"] = True
    if said.problem:
        reply["note"] = said.problem
    if said.wav and lines.voice.language.startswith("en") and has_other_script(text):
        reply["warnings"] = ["The voice is English, and spells other scripts. See [face] voice."]
    event = LineSpoken(text, seconds, at, display, command.interrupt, said.problem)
    return Export(command.output_path, said.wav or b"", command.overwrite, reply, actions=[event])


async def prepare_lines(call: Call[FaceService], command: PrepareLines) -> JsonObject:
    """A line that is refused is left for its cue to report."""
    for text in map(plain_text, command.texts):
        with suppress(Refusal):
            if 0 < len(text) <= LINE_CHARACTERS:
                await call.service.lines.get_ready(text, call.report, whole=True)
    return {}
