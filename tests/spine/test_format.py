"""Every later version must open format-1.sqlite. Add a file for a new format; never remake one."""

import shutil
from pathlib import Path

from daemon.log.verify import verify
from tests.spine.roster import call, damage_on_disk

_FILES = {
    *(f"characters/moss/{name}.json" for name in ("character", "cancel_table")),
    *(f"characters/moss/moves/{name}.json" for name in ("2L", "5L", "5M")),
    *(f"music/{name}.js" for name in ("clips/pulse", "songs/dawn", "songs/dusk")),
    "patches/Drone.maxpat",
    "exports/moss.json",
}


def test_a_log_of_the_first_format_still_rebuilds_undoes_and_grows(studio):
    studio.workspace.prepare()
    shutil.copy(Path(__file__).with_name("format-1.sqlite"), studio.workspace.log_file)
    assert verify(studio.workspace.log_file).records == 16

    assert call(studio, "rebuild")["taken_in"] == []
    files = studio.files()
    assert files.keys() == _FILES and damage_on_disk(studio) == 52
    assert files["characters/moss/moves/2L.json"] == b'{"input": '
    assert b'kick: s("bd*2")' in files["music/songs/dawn.js"]
    assert b'"lfo"' in files["patches/Drone.maxpat"]
    assert len(call(studio, "get_history", limit=100)["entries"]) == 16

    call(studio, "redo")
    assert damage_on_disk(studio) == 53
    call(studio, "restore_checkpoint", name="halfway")
    assert damage_on_disk(studio) == 51
    assert b"lfo" not in studio.files()["patches/Drone.maxpat"]
    assert verify(studio.workspace.log_file).records == 18
