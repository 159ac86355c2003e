"""The name that was most likely meant."""

import re
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher, get_close_matches

# Names that other tools have, and what Strudel calls them.
_FUNCTIONS = {
    **dict.fromkeys(["reverb", "verb", "hall"], "room"),
    **dict.fromkeys(["volume", "vol", "level", "loudness"], "gain"),
    **dict.fromkeys(["lowpass", "lowPass", "lowpassFilter"], "lpf"),
    **dict.fromkeys(["highpass", "highPass", "hipass"], "hpf"),
    **dict.fromkeys(["distortion", "overdrive", "saturate", "saturation"], "distort"),
    **dict.fromkeys(["bitcrush", "bitCrush", "bitcrusher"], "crush"),
    **dict.fromkeys(["sample", "synth", "instrument", "play"], "s"),
    **dict.fromkeys(["arpeggio", "arpeggiate"], "arp"),
    **dict.fromkeys(["compress", "compression", "limiter"], "compressor"),
    **dict.fromkeys(["sidechain", "sideChain"], "duckorbit"),
    **dict.fromkeys(["stutter", "repeat"], "ply"),
    **dict.fromkeys(["mute", "stop"], "hush"),
    "bandpass": "bpf",
    "reverse": "rev",
    "pitch": "note",
    "feedback": "delayfeedback",
    "envelope": "adsr",
    "euclidean": "euclid",
    "random": "rand",
    "humanize": "late",
}
_SOUNDS = {
    **dict.fromkeys(["kick", "kickdrum", "bassdrum"], "bd"),
    **dict.fromkeys(["snare", "sn"], "sd"),
    **dict.fromkeys(["hat", "hats", "hi-hat", "ch"], "hh"),
    "openhat": "oh",
    "ride": "rd",
    "crash": "cr",
    "shaker": "sh",
    "tom": "mt",
    "rimshot": "rim",
    "noise": "white",
    "rhodes": "gm_epiano1",
    "pad": "gm_pad_warm",
    "strings": "gm_string_ensemble_1",
}
_CHORD_SPELLINGS = [
    *[("minmaj", "m^"), ("mmaj", "m^"), ("major", "maj"), ("minor", "m"), ("min", "m")],
    *[("dim", "o"), ("sus4", "sus"), ("sus2", "2"), ("dom", ""), ("maj$", ""), ("maj", "^")],
]
_COMMON = frozenset(
    """s n note sound gain room delay lpf hpf pan fast slow scale chord voicing bank stack struct
    attack decay sustain release speed rev every sometimes jux clip range setcpm add""".split()  # noqa: SIM905
)


def closest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Like difflib, but a swap of letters costs little, and everyday names win ties."""
    by_lower = {candidate.lower(): candidate for candidate in sorted(known)}
    lower = name[:100].lower()

    def likeness(candidate: str) -> float:
        is_swap = sorted(candidate) == sorted(lower)
        ratio = SequenceMatcher(None, lower, candidate).ratio()
        return ratio + 0.2 * is_swap + 0.06 * (by_lower[candidate] in _COMMON)

    near = get_close_matches(lower, by_lower, n=20, cutoff=cutoff)
    return by_lower[max(near, key=likeness)] if near else None


def function_meant(name: str, known: Collection[str]) -> str | None:
    public = (candidate for candidate in known if candidate[0] != "_" or name[0] == "_")
    meant = name if name in _FUNCTIONS else closest(name, {*public, *_FUNCTIONS})
    return _FUNCTIONS.get(meant or "", meant)


def sound_meant(name: str, known: Collection[str]) -> str | None:
    usual = _SOUNDS.get(name.lower())
    holding = [candidate for candidate in known if name.lower() in candidate.split("_")]
    return usual if usual in known else closest(name, holding or known, cutoff=0)


def chord_meant(chord: str, symbols: Collection[str]) -> str | None:
    if not (found := re.fullmatch(r"([A-Ga-g][#b]?)(.*)", chord)):
        return None
    root, symbol = found[1].capitalize(), found[2]
    for theirs, ours in _CHORD_SPELLINGS:
        if symbol not in symbols:
            symbol = re.sub(theirs, ours, symbol, flags=re.IGNORECASE)
    return root + (symbol if symbol in symbols else closest(symbol, symbols, cutoff=0.3) or "")


def scale_meant(scale: str, scales: Collection[str]) -> str | None:
    found = re.fullmatch(r"(?:([A-Ga-g][#b]?\d?)(?:[\s:_]+|$))?(.*)", scale, re.DOTALL)
    assert found
    words = re.sub(r"[\s:_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", found[2])).lower()
    name = closest(words, scales, cutoff=0.5) if words else "major"
    return f"{found[1] or 'C'}:{name.replace(' ', ':')}" if name else None
