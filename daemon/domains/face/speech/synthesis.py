"""The child process that holds Piper's model. It takes about 340 MB, given back when idle."""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from piper import PiperVoice

from daemon.api import answer, requests
from daemon.domains.face.speech.files import fetched
from handlers.face.speech import wav_of
from schemas.errors import Refusal, shortened
from schemas.face.speech import PAUSE_MS, Loaded, Phrase, Utterance

# Memory grows with the length of one run of the model.
_PHONEMES_IN_A_RUN = 250
_PEAK = 0.7 * 32767


def _runs(voice: PiperVoice, text: str) -> Iterator[list[str]]:
    # Piper would read what is in double brackets as phonemes.
    for sentence in voice.phonemize(text.replace("[", "(").replace("]", ")")):
        known = [phoneme for phoneme in sentence if phoneme in voice.config.phoneme_id_map]
        while known:
            gaps = (at for at in range(_PHONEMES_IN_A_RUN, len(known)) if known[at] == " ")
            end = min(next(gaps, len(known)), 2 * _PHONEMES_IN_A_RUN)
            yield known[:end]
            known = known[end:]


def _synthesised(voice: PiperVoice, run: list[str]) -> tuple[np.ndarray, list[tuple[str, float]]]:
    """The samples, and each phoneme's milliseconds. They add up to the same time."""
    audio, lengths = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(run), include_alignments=True)
    marked, to_ms = ["^", *run, "$"], 1000 / voice.config.sample_rate
    # Padding lies between each two phonemes. The later one is already heard in it.
    sizes = [len(voice.config.phoneme_id_map[phoneme]) + 1 for phoneme in marked[:-1]]
    if lengths is None or len(lengths) != sum(sizes) + 1:
        return audio, [(phoneme, len(audio) / len(marked) * to_ms) for phoneme in marked]
    held = np.add.reduceat(lengths, [0, *(np.cumsum(sizes) - 1)]) * to_ms
    return audio, list(zip(marked, held.tolist(), strict=True))


def spoken(voice: PiperVoice, caption: str) -> Utterance:
    rate, phrase = voice.config.sample_rate, Phrase(caption, [])
    pause, sounds = np.zeros(rate * PAUSE_MS // 1000), [np.zeros(0)]
    for run in _runs(voice, caption):
        if phrase.phonemes:
            sounds.append(pause)
            phrase.phonemes.append((".", len(pause) * 1000 / rate))
        audio, phonemes = _synthesised(voice, run)
        sounds.append(audio)
        phrase.phonemes.extend(phonemes)
    samples = np.concatenate(sounds)
    level = _PEAK / np.abs(samples).max(initial=1e-3)
    return Utterance([phrase], wav_of((samples * level).astype(np.int16).tobytes(), rate))


def _loaded(model: Path) -> PiperVoice:
    try:
        return PiperVoice.load(model, include_alignments=True)
    except Exception as error:
        message = f"{model} cannot be loaded: {shortened(str(error), 120)}"
        raise Refusal("unavailable", message) from None


def main(name: str, root: str) -> None:
    logging.disable(logging.WARNING)
    lines = requests()
    try:
        voice = _loaded(fetched(name, Path(root)))
    except Refusal as refusal:
        answer(Loaded(problem=refusal.message))
        return
    answer(Loaded(voice.config.espeak_voice))
    for line in lines:
        match msgspec.json.decode(line):
            case str(caption):
                answer(spoken(voice, caption))
            case captions:
                answer([sum(map(len, _runs(voice, caption))) for caption in captions])


if __name__ == "__main__":
    main(*sys.argv[1:])
