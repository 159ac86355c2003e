"""MCP prompts for the main jobs."""

from schemas.commands import Prompt

_PERFORM = """\
Perform this on the face: {lines}

1. list_displays. If none is connected, tell the user that `backline open face` is one.
2. Split it only where the mood changes. For each part, set_emotion, read its outcome, and then \
say it. say does not wait, so let its `seconds` pass before the next mood.
3. Add a perform_gesture only where a person would nod, glance or shake their head.
4. Read each reply, and tell the user if it was not seen or not heard."""

PROMPTS = (
    Prompt(
        "perform-lines",
        "Have the face say some lines, with moods and gestures",
        _PERFORM.format_map,
        {"lines": "What it should say"},
        required=("lines",),
    ),
)
