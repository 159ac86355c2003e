"""Intents as commands, and the mood as a subject."""

import msgspec

from handlers.face.emotions import INITIAL, Intent, feel, settle
from handlers.state import Decision, State
from schemas.changes import JsonObject, Subject
from schemas.face.tools import PushEmotionIntent, SetEmotion
from schemas.face.values import EmotionChanged, Feeling, Moment

MOOD = Subject("mood", "current")


def last_feeling(state: State) -> Feeling:
    stored = state.get(MOOD)
    return INITIAL if stored is None else msgspec.convert(stored, Feeling)


def caught_up(state: State, time: int) -> int:
    """A time to show a past state at. A record's own is its client's, which may run behind ours."""
    return max(time, last_feeling(state).at or 0)


def avatar(state: State, now: int) -> JsonObject:
    feeling = settle(last_feeling(state), now)
    return {"id": "default", "name": "Agent", "mood": feeling.mood, "intensity": feeling.intensity}


def set_emotion(state: State, command: SetEmotion, moment: Moment) -> Decision:
    return _decide(state, Intent("INLINE", command.mood, command.intensity, 1.0), moment)


def push_emotion_intent(state: State, command: PushEmotionIntent, moment: Moment) -> Decision:
    intent = Intent(command.source, command.mood, command.intensity, command.confidence)
    return _decide(state, intent, moment, source=command.source)


def _decide(state: State, intent: Intent, moment: Moment, **echoed: str) -> Decision:
    outcome, feeling, reason, retry_after_ms = feel(last_feeling(state), intent, moment.now)
    reply: JsonObject = {
        "status": "success" if outcome == "applied" else "warning",
        "mood": feeling.mood,
        "intensity": feeling.intensity,
        **echoed,
        "outcome": outcome,
        "reason": reason,
        "delivered_to": [],
    }
    if retry_after_ms:
        reply["retry_after_ms"] = retry_after_ms
    if outcome in ("cooldown", "low_confidence"):
        return Decision([], reply)
    changes = state.changes_to({MOOD: msgspec.to_builtins(feeling)})
    return Decision([EmotionChanged(changes=changes)] if changes else [], reply)
