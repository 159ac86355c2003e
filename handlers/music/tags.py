"""A clip's tags, by facet. Loose words, such as a list or a heading gives, are sorted into them."""

import re

from handlers.music.headers import words_in
from schemas.changes import Json

Tags = dict[str, list[str]]

_KNOWN = {
    "genre": """acid, afrobeat, ambient, blues, boom bap, bossa nova, breakbeat, chiptune,
        cinematic, classical, disco, dnb, drill, drum and bass, dub, dubstep, electro, folk,
        footwork, funk, garage, glitch, hip hop, house, idm, industrial, jazz, jungle, latin,
        lo-fi, lofi, metal, minimal, pop, psytrance, reggae, reggaeton, rock, synthwave, techno,
        trance, trap, trip hop""",
    "feeling": """aggressive, bright, calm, chill, cold, dark, dreamy, driving, eerie, energetic,
        epic, euphoric, groovy, happy, heavy, hypnotic, melancholic, mellow, mysterious, nostalgic,
        playful, sad, spacious, tense, uplifting, warm""",
    "instrument": """bass, bell, chords, clap, drums, guitar, hats, keys, kick, lead, organ, pad,
        percussion, piano, snare, strings, synth, vocal""",
    "element": "rhythm, melody, harmony, texture, fx",
    "complexity": "beginner, intermediate, advanced",
}
_FACET_OF = {word: f for f, words in _KNOWN.items() for word in re.split(r",\s+", words)}
_SPELLINGS = {"bassline": "bass", "hi hat": "hats", "hihat": "hats", "drum": "drums"}
_ANY_KNOWN = re.compile(
    rf"\b({'|'.join(sorted(_FACET_OF | _SPELLINGS, key=len, reverse=True))})s?\b".replace(
        " ", "[ -]"
    )
)


def tags_in(value: Json) -> Tags:
    """From `{"genre": ["house"]}`, `["house", "bass"]` or "house, bass"."""
    if isinstance(value, dict):
        return {facet: words for facet, given in value.items() if (words := words_in(given))}
    tags: Tags = {}
    for word in words_in(value):
        tags.setdefault(_FACET_OF.get(word.lower(), "topic"), []).append(word)
    return tags


def tags_from_headings(headings: list[str]) -> Tags:
    """Each heading as a topic, and the words in it that belong to a facet."""
    topics = [heading.lower() for heading in headings if heading]
    found = (word for topic in topics for word in _ANY_KNOWN.findall(topic))
    words = (word if word in _FACET_OF else word.replace("-", " ") for word in found)
    return joined(tags_in([_SPELLINGS.get(word, word) for word in words]), {"topic": topics})


def joined(first: Tags, second: Tags) -> Tags:
    merged = {facet: [*first.get(facet, ()), *second.get(facet, ())] for facet in first | second}
    return {facet: list(dict.fromkeys(words)) for facet, words in merged.items() if words}
