"""The demo's scene for characters."""

from daemon.characters.sample import sample_files
from daemon.tour import Tour
from handlers.characters.patch_notes import signed

_EMBER = {"character_id": "ember"}


def scene(tour: Tour) -> None:
    tour.heading("Characters")
    for name, data in sample_files().items():
        (tour.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (tour.workspace / name).write_bytes(data)
    tour.say("Ember is a Framesmith character: a folder of JSON files, just copied in.")
    _show_table(tour)

    tour.say('"Make all light attacks 1 frame faster." First, what would that do to the game?')
    faster = {**_EMBER, "where": 'button == "L"', "adjust": {"startup": -1}}
    tour.show(*tour.call("batch_update_moves", **faster, dry_run=True)["consequences"])
    tour.say("Go ahead. The boxes move with the timing, and the files are written.")
    tour.show(*tour.call("batch_update_moves", **faster)["changes"])

    tour.say("A wrong edit is refused, and changes nothing.")
    tour.refused("update_move", **_EMBER, move_input="5L", move_data={"startup": -5})

    tour.say('"What is her best combo, and can anything loop?"')
    combos = tour.call("find_combos", **_EMBER)
    tour.show("{route} deals {damage}".format_map(combos["routes"][0]))
    tour.show(*("{loop} may be an infinite".format_map(loop) for loop in combos["loops"][:2]))
    tour.say('"What does she lack?"')
    tour.show(*tour.call("get_summary", **_EMBER)["gaps"])


def _show_table(tour: Tour) -> None:
    line = "{:<12}{:>8}{:>8}{:>10}{:>8}{:>10}".format
    rows = tour.call("get_frame_data_table", **_EMBER)["moves"]
    tour.show(line("move", "startup", "active", "recovery", "on hit", "on block"))
    for row in rows:
        timing = (row[field] for field in ("id", "startup", "active", "recovery"))
        tour.show(line(*timing, signed(row["advantage_on_hit"]), signed(row["advantage_on_block"])))
