"""Whole jobs as a designer does them, and the replies that steer them."""

import json

import pytest

from handlers.characters.character import character
from handlers.characters.patch_notes import get_patch_notes
from handlers.characters.summary import summarise
from handlers.state import EMPTY
from schemas.characters.analyses import GetPatchNotes
from tests.characters.project import Project, attack, character_files
from tests.rules import command

EX = {"character_id": "ex"}
SHEET = """Input,Type,Startup,Active,Recovery,Damage,On hit,On block,Guard,Cancel,Notes
5LP,normal,4,3,7,300,+4,-1,mid,C,
5MP,normal,6,4,11,600,+7,-1,mid,,
6MP,normal,20,3,19,600,+3,-1,mid,,An overhead
j.LP,normal,3,9,3,300,+4,-1,high,,
623PP,special,6,10,50,1600,KD +29,-40,mid,,Completely invincible from frame 1 to frame 8
623LP,special,5,10,33,1100,KD +38,-23,mid,,Invincible from frame 12
236236K,super,5,12,70,4000,KD +8,-52,???,,
"""


@pytest.fixture
def imported():
    project = Project()
    project.import_(SHEET, "ex")
    return project


def left_out(reply, reason):
    return [move for row in reply["left_out"] if reason in row["reason"] for move in row["moves"]]


@pytest.mark.parametrize("name", ["ember", "moss"])
def test_a_rekka_is_joined_by_following_the_warnings(project, name):
    who, parent = {"character_id": name}, "214P"
    project.call("create_move", **who, move_data=attack(parent, 9, 2, 20, type="special"))
    for _ in range(2):
        hit = attack("P", 9, 2, 20, type="special", parent=parent)
        made = project.call("create_move", **who, move_data=hit)
        (advice,) = (line for line in made["warnings"] if "cannot cancel into it" in line)
        project.call(
            "update_cancel_table", **who, add=json.loads(advice.partition(" add ")[2][:-1])
        )
        parent = made["move_input"]
    routes = project.call("find_combos", **who, move_input="214P")["routes"]
    assert routes[0]["route"] == "214P > 214P~P > 214P~P~P"
    assert "cannot cancel" not in str(project.call("validate_character", **who))


def test_a_chain_joins_only_the_moves_that_it_names():
    moves = [attack("5L", 3, 2, 7, tags=["5l"]), attack("4L", 3, 2, 7, tags=["5l"])]
    project = Project(character_files("ex", [*moves, attack("5M", 6, 2, 9)], [("5m", "5l")]))
    chain = {**EX, "add": {"chains": {"5L": ["5M"]}}}
    assert project.call("update_cancel_table", **chain)["tagged"] == ["5L", "5M"]
    assert project.changed_by("update_cancel_table", **chain) == []
    cancels = project.call("find_combos", **EX)["cancels"]
    assert [(row["from"], row["to"]) for row in cancels] == [("5L", "5M")]
    project.call("delete_move", **EX, move_input="5M", remove_references=True)
    assert [rule["from"] for rule in project.stored("ex/cancel_table")["tag_rules"]] == ["5m"]


def test_a_rule_that_names_a_move_is_pointed_to_chains(example):
    add = {"tag_rules": [{"from": "236P", "to": "l"}]}
    refusal = example.refusal("update_cancel_table", **EX, add=add)
    assert "chains" in refusal.message and not refusal.details.get("suggestion")


def test_a_follow_up_is_linked_into_only_through_a_state():
    def links(first, second):
        moves = [attack("A", 9, 1, 2, **first), attack("B", 3, 2, 30, parent="A", **second)]
        return Project(character_files("ex", moves)).call("find_combos", **EX, move_input="A")

    stance = {"on_use": {"enters_state": {"name": "low"}}}
    in_stance = {"preconditions": [{"type": "state", "in": "low"}]}
    assert [row["to"] for row in links({}, {})["links"]] == ["A"]
    assert [row["to"] for row in links(stance, in_stance)["links"]] == ["A", "B"]


def test_a_guessed_type_is_not_passed_off_as_one_that_cancels(example):
    move = {"input": "214P", "startup": 9, "active": 2, "recovery": 20, "damage": 5}
    assert 'Set type "special"' in example.call("create_move", **EX, move_data=move)["warnings"][0]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("update_move", {"move_input": "5M", "adjust": {"startup": -1}}),
        ("batch_update_moves", {"where": "true", "adjust": {"damage": 1}}),
        ("duplicate_move", {"move_input": "5M", "new_input": "4M"}),
        ("update_cancel_table", {"add": {"chains": {"5H": ["5L"]}}}),
        ("update_character", {"character_data": {"name": "Ex"}}),
    ],
)
def test_a_preview_can_be_applied_with_its_own_revision(example, tool, arguments):
    revision = example.call(tool, **EX, **arguments, dry_run=True)["revision"]
    assert example.changed_by(tool, **EX, **arguments, expected_revision=revision)


def test_on_block_is_never_silently_taken_for_a_number(example):
    for where in ("on_block > 0", "not -2 == on_block"):
        refusal = example.refusal("search_moves", where=where)
        assert refusal.details["suggestion"] == "advantage_on_block"
    assert "pushback.hit" in example.refusal("search_moves", where="pushback > 3").message
    jab = {**EX, "move_input": "5L"}
    assert "blockstun" in example.refusal("update_move", **jab, move_data={"on_block": -2}).message
    moved = example.call("update_move", **jab, adjust={"on_block": -2})["move"]
    assert moved["advantage_on_block"] == -1


def test_a_batch_that_matches_no_button_names_them(imported):
    reply = imported.call("batch_update_moves", **EX, where='button == "L"', adjust={"startup": -1})
    assert '"LP"' in reply["warnings"][1]


def test_what_a_sheet_cannot_show_is_not_stated_as_fact(imported):
    summary = summarise(character(imported.state, "ex"), 4)
    low, overhead, reversal = summary["gaps"]
    assert low.endswith("no guard for 1 of the attacks.") and overhead.endswith("notes on 6MP.")
    assert "not certain" in reversal and reversal.endswith("notes on 623PP.")
    assert (summary["fastest"]["id"], summary["toolset_counts"]["safe"]) == ("5LP", 3)
    combos = imported.call("find_combos", **EX)
    assert (left_out(combos, "its cost"), left_out(combos, "its cancels")) == (["236236K"], ["5LP"])


def test_a_warning_that_many_moves_share_is_given_once():
    project = Project()
    project.import_("Input,Startup,Recovery\n" + "".join(f"m{n},5,9\n" for n in range(9)), "ex")
    reply = project.call("validate_character", **EX)
    (warning,) = (row for row in reply["warnings"] if row["field"] == "active")
    assert len(warning["moves"]) == 9 <= reply["warning_count"]


def test_punishes_are_brief_until_one_move_is_asked_about(imported):
    def punishes(**arguments):
        reply = imported.call("get_punishes", attacker="ex", defender="ex", **arguments)
        assert "flags" not in reply["punishable"][0], "a blocked move knocks nobody down"
        return [[punish["move"] for punish in row["punishes"]] for row in reply["punishable"]]

    assert punishes()[0] == ["5LP", "236236K", "623LP", "623PP", "5MP"]
    assert punishes(move_input="623PP") == [[*punishes()[0], "6MP"]]


def test_one_moves_blockstrings_leave_other_loops_out():
    moves = [attack("5L", 3, 2, 7, tags=["l"]), attack("5M", 6, 2, 20)]
    project = Project(character_files("ex", moves, [("l", "l")]))
    for name, loops in (("5L", 1), ("5M", 0)):
        reply = project.call("analyze_blockstrings", **EX, move_input=name)
        assert len(reply["endless_blockstrings"]) == loops


def test_patch_notes_from_before_the_log_say_so(example):
    asked = command(GetPatchNotes, **{"from": "1h ago"})
    assert "later position" in get_patch_notes(EMPTY, example.state, asked)["note"]
    assert "note" not in get_patch_notes(example.state, example.state, asked)


def test_a_published_advantage_can_be_adjusted_and_survives_the_round_trip():
    project = Project()
    project.import_("Command;Start up frame;Block frame;Hit frame\n1;i10;+1;+20a\n", "ex")
    amounts = {"advantage_on_block": -1, "advantage_on_hit": 2}
    reply = project.call("update_move", **EX, move_input="1", adjust=amounts)
    assert reply["changes"] == ["+20 -> +22 on hit", "+1 -> 0 on block"]
    exported = project.export("ex", "csv").data
    assert project.import_(exported, "ex")["unchanged"] == 1
    project.import_(exported, "copy")
    assert project.table("copy") == project.table("ex")
