"""Patches, with no engine and no daemon."""

import pytest

from handlers.music.outline import Outline
from handlers.music.patching import patched
from schemas.arguments import read_arguments
from schemas.errors import Refusal
from schemas.music.commands import Patch

SONG = """\
setcpm(30)

// --- drums ---
kick: s("bd*4")
// hats
$: s("hh*8")
  .gain(0.5);

// --- low end ---
_bass: note("c2") // é 🎵
"""
STACK = 'const lead = note("c")\nstack(\n  s("bd"), // kick\n  lead,\n  s("hh")\n).room(1)\n'


def apply(script, **patch):
    return patched(script, [read_arguments(patch, Patch)])


@pytest.mark.parametrize(
    ("patch", "old", "new"),
    [
        ({"action": "replace_line", "line_number": 1}, "setcpm(30)", "X"),
        ({"action": "replace_line", "line": 6, "end_line": 7}, '$: s("hh*8")\n  .gain(0.5);', "X"),
        ({"action": "insert_before_line", "line_number": 1}, "setcpm", "X\nsetcpm"),
        ({"action": "insert_after_line", "line_number": 10}, "🎵\n", "🎵\nX\n"),
        ({"action": "delete_line", "line_number": 4}, 'kick: s("bd*4")\n', ""),
        ({"action": "replace_text", "text": "bd*4"}, "bd*4", "X"),
        ({"action": "replace_pattern", "pattern": r"\*\d", "occurrence": "last"}, "*8", "X"),
        ({"action": "replace_pattern", "pattern": r"\*\d"}, "*4", "X"),
        (
            {"action": "insert_after_pattern", "pattern": r"s\(.(?=..\*)", "occurrence": "all"},
            ' s("',
            ' s("X',
        ),
        ({"action": "insert_before_pattern", "pattern": "^kick"}, "kick", "Xkick"),
        ({"action": "append"}, "🎵\n", "🎵\nX\n"),
        ({"action": "prepend"}, "setcpm", "X\nsetcpm"),
        ({"action": "replace_script"}, SONG, "X"),
        ({"action": "replace_voice", "voice": "Kick"}, 's("bd*4")', "X"),
        ({"action": "replace_voice", "voice": "bass"}, 'note("c2")', "X"),
        ({"action": "append_to_voice", "voice": "hats"}, "(0.5);", "(0.5).X;"),
        ({"action": "insert_after_voice", "voice": "voice_2"}, "(0.5);", "(0.5);\nX"),
        ({"action": "delete_voice", "voice": "hats"}, '// hats\n$: s("hh*8")\n  .gain(0.5);\n', ""),
        ({"action": "mute_voice", "voice": "hats"}, "$:", "_$:"),
        ({"action": "unmute_voice", "voice": "bass"}, "_bass", "bass"),
        ({"action": "replace_section", "section": "low end"}, '_bass: note("c2") // é 🎵', "X"),
        ({"action": "replace_section", "section": "setup"}, "setcpm(30)", "X"),
        ({"action": "insert_after_section", "section": "drums"}, "(0.5);", "(0.5);\nX"),
        ({"action": "delete_section", "section": "low end"}, SONG[SONG.index("// --- low") :], ""),
    ],
)
def test_each_action_changes_only_its_target(patch, old, new):
    assert apply(SONG, new_content="X", **patch) == SONG.replace(old, new)


@pytest.mark.parametrize(
    ("patch", "old", "new"),
    [
        ({"action": "replace_voice", "voice": "lead"}, 'note("c")', "X"),
        ({"action": "insert_after_voice", "voice": "kick"}, "// kick", "// kick\n  X,"),
        ({"action": "insert_after_voice", "voice": "voice_3"}, 's("hh")', 's("hh"),\n  X'),
        ({"action": "delete_voice", "voice": "kick"}, '  s("bd"), // kick\n', ""),
        ({"action": "mute_voice", "voice": "kick"}, 's("bd")', 's("bd").hush()'),
    ],
)
def test_the_layers_of_a_stack_are_voices(patch, old, new):
    assert apply(STACK, new_content="X", **patch) == STACK.replace(old, new)


def test_voices_are_named_by_label_comment_or_number():
    assert [voice.name for voice in Outline(SONG).voices] == ["kick", "hats", "bass"]
    assert [voice.name for voice in Outline(STACK).voices] == ["kick", "lead", "voice_3"]


def test_a_voice_can_be_replaced_with_its_label():
    replaced = apply(SONG, action="replace_voice", voice="kick", new_content='boom: s("bd")')

    assert replaced == SONG.replace('kick: s("bd*4")', 'boom: s("bd")')


def test_new_content_is_taken_literally():
    assert apply("a", action="replace_pattern", pattern="(a)", new_content=r"\1 $1") == r"\1 $1"


@pytest.mark.parametrize(
    ("patch", "code", "words"),
    [
        ({"action": "replace_line", "line_number": 11}, "validation_error", "which has 10"),
        ({"action": "replace_line"}, "validation_error", "needs line_number"),
        ({"action": "replace_text", "text": 's("'}, "validation_error", "occurs 2 times"),
        ({"action": "replace_text", "text": "zzz"}, "not_found", "not in the song"),
        ({"action": "replace_pattern", "pattern": "s("}, "validation_error", "not a regular"),
        ({"action": "replace_voice", "voice": "hat"}, "not_found", "Did you mean 'hats'"),
        ({"action": "delete_section", "section": "coda"}, "not_found", "drums, low end"),
        (
            {"action": "replace_pattern", "pattern": "((a{999}){999}){999}"},
            "limit_exceeded",
            "long",
        ),
    ],
)
def test_refusals(patch, code, words):
    with pytest.raises(Refusal) as caught:
        apply(SONG, new_content="X", **patch)

    assert caught.value.code == code
    assert words in caught.value.message


def test_a_runaway_pattern_is_stopped():
    with pytest.raises(Refusal) as caught:
        apply("a" * 60 + "!", action="replace_pattern", pattern="(a|aa)+$", new_content="")

    assert caught.value.code == "limit_exceeded"
