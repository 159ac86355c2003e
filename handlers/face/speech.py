"""A line's text, its phrases, and the shapes that the mouth makes of their phonemes."""

import io
import re
import textwrap
import unicodedata
import wave
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from schemas.errors import Refusal, invalid
from schemas.face.speech import LINE_CHARACTERS, PAUSE_MS, Mouth, Phrase, Utterance
from schemas.face.tools import Say
from schemas.face.values import TICK_MS

# About 150 English words a minute.
LETTERS_A_SECOND = 15

CLOSED = Mouth(40, 1)
_PARTED = Mouth(42, 8)
# IPA, which plain letters are close enough to.
_PHONEMES = {
    CLOSED: "mbp^$.,;:!?",
    Mouth(44, 4): "fv",
    Mouth(30, 9): "ʃʒɹr",
    Mouth(52, 11): "iɪjyᵻ",
    Mouth(48, 17): "eɛæ",
    Mouth(38, 14): "əɚɜɐ",
    Mouth(44, 25): "aɑʌ",
    Mouth(28, 22): "oɔɒ",
    Mouth(20, 13): "uʊwø",
}
_MOUTHS = {phoneme: mouth for mouth, phonemes in _PHONEMES.items() for phoneme in phonemes}
# Piper gives a stress mark the start of the vowel that follows it.
_STRESS = "ˈˌ"
_HELD = "ːˑ "
_CAPTION_CHARACTERS = 140
# A longer line starts once enough of it is synthesised to cover the making of the next caption.
_WHOLE_CHARACTERS, _OPENING_CHARACTERS = 200, 25
_SENTENCE_END = re.compile(r"(?<=[.!?…]) (?=[^a-z])(?<!\b[A-Z][a-z]\. )|(?<=[。！？])")
# Piper's voices make each sound about this long before the time that they give for it.
_LEAD_MS = 30
# The apps take a tick to glide to a frame, so a frame shows what is about to be said.
_GLIDE_MS = 50


def checked_text(command: Say) -> str:
    """As one line. It is empty only for a call that just interrupts."""
    if len(command.text) > LINE_CHARACTERS:
        message = f"A line has at most {LINE_CHARACTERS:,} characters. Send it in parts."
        raise Refusal("limit_exceeded", message, field="text", limit=LINE_CHARACTERS)
    text = plain_text(command.text)
    is_speakable = any(unicodedata.category(character)[0] in "LNS" for character in text)
    if not is_speakable and (text or command.output_path or not command.interrupt):
        raise invalid("There is no word to say.", "text", command.text)
    if command.output_path is not None and not command.output_path.lower().endswith(".wav"):
        raise invalid("Speech is written as a .wav file.", "output_path", command.output_path)
    return text


def plain_text(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ufeff]", " ", text).split())


def captions_of(text: str) -> list[str]:
    sentences = _SENTENCE_END.split(text)
    return [line for sentence in sentences for line in textwrap.wrap(sentence, _CAPTION_CHARACTERS)]


def opening_of(captions: Sequence[str]) -> int:
    """How many captions a line needs before it can start."""
    ends = list(accumulate(map(len, captions)))
    if ends[-1] <= _WHOLE_CHARACTERS:
        return len(captions)
    return bisect_right(ends, _OPENING_CHARACTERS) + 1


def wav_of(samples: bytes, rate: int) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(samples)
    return file.getvalue()


def joined(captions: Iterable[Utterance], later: float) -> Utterance:
    """One after another, with a pause between them."""
    phrases, sounds = list[Phrase](), list[bytes]()
    for said in captions:
        with wave.open(io.BytesIO(said.wav or b"")) as reader:
            rate, samples = reader.getframerate(), reader.readframes(-1)
        (phrase,), pause = said.phrases, rate * PAUSE_MS // 1000 * bool(phrases)
        phrases.append(Phrase(phrase.text, [(".", pause * 1000 / rate), *phrase.phonemes]))
        sounds += [bytes(2 * pause), samples]
    return Utterance(phrases, wav_of(b"".join(sounds), rate), later=later)


def has_other_script(text: str) -> bool:
    return any(c.isalpha() and not unicodedata.name(c, "").startswith("LATIN") for c in text)


def letters_of(text: str) -> str:
    """A Chinese, Japanese or Korean character is a whole syllable."""
    return "".join("taa" if unicodedata.east_asian_width(c) == "W" else c for c in text.lower())


def mimed(text: str, problem: str) -> Utterance:
    """With no voice, letters stand for phonemes."""

    def phonemes(caption: str) -> Iterator[tuple[str, float]]:
        for place, letter in enumerate(letters_of(caption) + "."):
            is_unknown = letter.isalnum() and not "a" <= letter <= "z"
            yield "tamo"[place % 4] if is_unknown else letter, 1000 / LETTERS_A_SECOND

    return Utterance([Phrase(c, list(phonemes(c))) for c in captions_of(text)], None, problem)


class Lips:
    """Each shape and each caption of a line, by the millisecond at which it begins."""

    def __init__(self, phrases: Iterable[Phrase]) -> None:
        self.shapes: list[tuple[int, Mouth]] = []
        self.captions: list[tuple[int, str]] = []
        at, stressed_at = 0.0, None
        for phrase in phrases:
            self.captions.append((round(at), phrase.text))
            for phoneme, ms in phrase.phonemes:
                if phoneme in _STRESS:
                    stressed_at = at
                elif phoneme not in _HELD and not unicodedata.combining(phoneme[0]):
                    self._add(stressed_at or at, _MOUTHS.get(phoneme, _PARTED))
                    stressed_at = None
                at += ms
        self._add(at, CLOSED)

    def _add(self, at: float, mouth: Mouth) -> None:
        if not self.shapes or self.shapes[-1][1] != mouth:
            self.shapes.append((max(round(at) - _LEAD_MS, 0), mouth))

    def at(self, ms: float) -> Mouth:
        place = bisect_right(self.shapes, ms, key=lambda shape: shape[0])
        return self.shapes[place - 1][1] if place else CLOSED

    def for_a_tick(self, ms: float) -> Mouth:
        """The shape that is held longest before the next frame. A mean would hardly move."""
        held = Counter(self.at(ms + _GLIDE_MS + step) for step in range(0, TICK_MS, 10))
        return held.most_common(1)[0][0]
