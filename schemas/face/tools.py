"""The face's tools and resources."""

from typing import Annotated, ClassVar, TypeAlias

from msgspec import Meta

from schemas.commands import Command, Query, Read, Resource, Toolset, Write, doc
from schemas.face import guides
from schemas.face.prompts import PROMPTS
from schemas.face.speech import LINE_CHARACTERS
from schemas.face.values import (
    LONGEST_GESTURE_SECONDS,
    Direction,
    GestureName,
    IntentSource,
    MoodName,
    ThemeName,
)

OneDisplay: TypeAlias = Annotated[str | None, doc("Only this one, by name or url")]


class ListDisplays(Query, frozen=True):
    """List the displays that show the face, and whether each is connected or stalled."""


class GetCurrentEmotion(Read, frozen=True):
    """The face's mood and intensity now. A mood fades to neutral within 75 s."""

    display: str | None = None


class SetEmotion(Write, frozen=True):
    """Show a mood on every display. Limits: one a second, six changes a minute, and most changes
    pass through calm. `outcome` and `reason` say what happened and what would work;
    `delivered_to` names the displays reached.
    """

    performs: ClassVar[bool] = True

    mood: MoodName
    intensity: Annotated[float | None, doc("0 to 1. Default: the current one, or 0.7")] = None
    display: OneDisplay = None


class PushEmotionIntent(Write, frozen=True):
    """Suggest a mood, as set_emotion does but with a source and a confidence. Within a second of
    the last intent, only a higher source (INLINE > HYBRID > POST) or confidence wins.
    """

    performs: ClassVar[bool] = True

    source: IntentSource
    mood: MoodName
    intensity: Annotated[float, doc("0 to 1")]
    confidence: Annotated[float, doc("0 to 1. Dropped below 0.2")]
    timestamp: Annotated[float | None, doc("Ignored")] = None
    display: str | None = None


class PerformGesture(Write, frozen=True):
    """Move the face briefly, keeping its mood. Returns at once. Different gestures combine; the
    same one again replaces it.
    """

    performs: ClassVar[bool] = True

    gesture: GestureName
    direction: Annotated[Direction | None, doc("For look, as the viewer sees it")] = None
    seconds: Annotated[float, Meta(ge=0.2, le=LONGEST_GESTURE_SECONDS)] | None = None
    text: Annotated[str | None, doc("For speak: move for as long as this takes. No sound")] = None


class Say(Write, frozen=True):
    """Speak aloud, moving the lips. Lines queue. Returns as it starts, with its `seconds`; `sound`
    says where it is heard: console, computer or null.
    """

    performs: ClassVar[bool] = True

    text: Annotated[str, doc(f"Up to {LINE_CHARACTERS:,} characters")] = ""
    output_path: Annotated[str | None, doc("Also write a .wav")] = None
    overwrite: bool = False
    interrupt: Annotated[bool, doc("End all other lines first. Needs no text")] = False
    display: OneDisplay = None


class SetFaceTheme(Write, frozen=True):
    """Change the face's colours: a theme, single colours (#RRGGBB or CSS names), or both."""

    performs: ClassVar[bool] = True

    theme: ThemeName | None = None
    background: str | None = None
    skin: str | None = None
    features: Annotated[str | None, doc("Eyes, brows and mouth")] = None
    cheeks: str | None = None
    drops: Annotated[str | None, doc("Tears and sweat")] = None


class GetAvatar(Read, frozen=True):
    """The state resource, with the original's keys and no others."""


class RenderFace(Read, frozen=True):
    """A picture of what the displays show now. Give a mood to preview it instead."""

    mood: MoodName | None = None
    intensity: Annotated[float, Meta(ge=0, le=1)] | None = None
    size: Annotated[int, Meta(ge=64, le=1024, description="Pixels")] = 320
    display: str | None = None


class ConnectDisplay(Write, frozen=True):
    """Add a display that discovery does not find. It is remembered and redialled."""

    host: Annotated[str, Meta(max_length=300, description="IP address or host name")]
    port: Annotated[int, Meta(ge=1, le=65535, description="Default 8765")] | None = None
    name: Annotated[str, Meta(max_length=63)] | None = None
    esp32: Annotated[bool, doc("True for an ESP32, whose early firmware needs it")] = False


class DisconnectDisplay(Write, frozen=True):
    """Forget a display that connect_display added."""

    destructive = True

    display: Annotated[str, Meta(max_length=300, description="Its name or url")]


class GetFaceScene(Read, frozen=True):
    """The shapes of the face at a time (Unix seconds) and a log position. Both default to now."""

    traced: ClassVar[bool] = False

    time: Annotated[float, Meta(ge=0, le=1e11)] | None = None
    position: Annotated[int, Meta(ge=0)] | None = None


class ScheduleGestures(Command, frozen=True):
    """A show's gestures: each one's time on the steady clock, its note's seconds, its name and its
    direction. They are not logged. `release` forgets those that wait."""

    traced: ClassVar[bool] = False

    gestures: tuple[tuple[float, float, GestureName, Direction | None], ...] = ()
    release: bool = False
    wait: Annotated[bool, doc("Give displays a moment to be found")] = False


class PrepareLines(Command, frozen=True):
    """Synthesise a show's lines ahead, so that each starts on its cue."""

    traced: ClassVar[bool] = False

    texts: tuple[str, ...]


TOOLSET = Toolset(
    "face",
    commands=(
        ListDisplays,
        GetCurrentEmotion,
        SetEmotion,
        PushEmotionIntent,
        PerformGesture,
        Say,
        SetFaceTheme,
        RenderFace,
        ConnectDisplay,
        DisconnectDisplay,
    ),
    internal=(
        GetAvatar,
        GetFaceScene,
        ScheduleGestures,
        PrepareLines,
    ),
    resources=(
        Resource(
            "ai-face://resources/spec",
            "Face DSL",
            "The scenes and messages that displays are sent.",
            "text/markdown",
            text=lambda: guides.SPEC,
        ),
        Resource(
            "ai-face://resources/emotions",
            "Emotions",
            "The moods, and the rules for moving between them.",
            "text/markdown",
            text=lambda: guides.EMOTIONS,
        ),
        Resource(
            "ai-face://resources/state",
            "Face state",
            "The current mood and intensity.",
            "application/json",
            read=GetAvatar,
        ),
    ),
    prompts=PROMPTS,
    summary="An animated face on LAN displays: set_emotion, perform_gesture, say.",
)
