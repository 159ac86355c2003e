"""validate_script, against the real engine."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from daemon.system import platform
from tests.harness import eventually


@pytest.fixture(scope="module")
def agent(shared_studio):
    return shared_studio.agent()


def first(remarks):
    return remarks[0]["line"], remarks[0]["column"], remarks[0]["suggestion"]


def engine_pids(agent):
    return agent.call("get_status")["links"]["music"]["engine"]["pids"]


def test_an_error_has_its_place_a_suggestion_and_its_line(agent):
    reply = agent.call("validate_script", script='s("bd sd").reverb(0.5)')

    assert (reply["valid"], reply["checked"], reply["warnings"]) == (False, "engine", [])
    assert reply["errors"] == [
        {
            "line": 1,
            "column": 12,
            "message": "Patterns have no method 'reverb'. Did you mean room?",
            "suggestion": "room",
            "context": 's("bd sd").reverb(0.5)',
        }
    ]


def test_nothing_that_one_script_defines_reaches_the_next(agent):
    defining = "register('wonky', p => p)\nPattern.prototype.gain = null\n$: s(\"bd\").wonky()"
    assert agent.call("validate_script", script=defining)["valid"]

    reply = agent.call("validate_script", script='s("bd").gain(1).wonky()')

    assert first(reply["errors"])[:2] == (1, 17)


def test_scripts_have_no_way_out_of_the_engine(agent):
    script = """
        for (const name of ['process', 'require', 'XMLHttpRequest', 'Deno', 'load', 'read'])
          if (name in globalThis) throw new Error(name)
        $: s("bd")"""
    assert agent.call("validate_script", script=script)["valid"]


@pytest.mark.slow
def test_a_script_that_never_ends_holds_up_no_other(shared_studio, agent):
    waiting = shared_studio.agent()
    with ThreadPoolExecutor() as pool:
        endless = pool.submit(
            waiting.refusal, "validate_script", script="await new Promise(_ => 0)"
        )
        eventually(lambda: engine_pids(agent))
        assert agent.call("validate_script", script='s("cp*3")')["valid"]
        assert not endless.done()
    assert endless.result().code == "limit_exceeded"


@pytest.mark.parametrize(
    "script",
    [
        's("bd(3,999999999)")',
        's("bd*30000")',
        's("bd*999999999")',
        "while (true) try { for (;;); } catch {}\nsilence",
        "while(true){}",
        "const kept = []\nfor (;;) kept.push(new Uint8Array(1e8).fill(1))\nsilence",
    ],
)
def test_what_would_exhaust_the_engine_is_refused(agent, script):
    assert agent.refusal("validate_script", script=script).code == "limit_exceeded"


def test_a_killed_engine_is_replaced(agent):
    agent.call("validate_script", script='s("bd*5")')
    for pid in engine_pids(agent):
        psutil.Process(pid).kill()

    assert agent.call("validate_script", script='s("bd*6")')["valid"]


@pytest.mark.slow
def test_the_engine_ends_with_a_daemon_that_is_killed(studio):
    agent = studio.agent()
    assert engine_pids(agent) == []
    agent.call("validate_script", script='s("bd")')
    (worker,) = map(psutil.Process, engine_pids(agent))

    studio.kill()

    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_without_the_engine_only_syntax_is_checked_and_the_reply_says_so(studio, tmp_path):
    cache = tmp_path / "cache"
    if (platform.cache_folder() / "bin").exists():
        shutil.copytree(platform.cache_folder() / "bin", cache / "bin")
    cache.mkdir(exist_ok=True)
    (cache / "strudel").write_text("a file, where the engine's folder should be")
    studio.environment["BACKLINE_CACHE"] = str(cache)
    agent = studio.agent()

    passed = agent.call("validate_script", script='s("bd").reverb(1)')
    failed = agent.call("validate_script", script='$: s("bd")\n$: s("sd"\n$: s("hh")')
    saved = agent.call("create_project", name="a", script='s("bd")')

    assert (passed["valid"], passed["checked"]) == (True, "syntax only")
    assert "cannot be kept" in passed["not_checked"][0]
    assert first(failed["errors"]) == (2, 5, "Add the missing )")
    assert saved["validation"]["checked"] == "syntax only"
