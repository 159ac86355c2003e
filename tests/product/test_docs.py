"""The manual: its commands run, its links lead somewhere, and it names every setting."""

import re
import shlex
import shutil
from pathlib import Path

import msgspec
import pytest

from schemas.config import Config
from tests.needs import need

PROJECT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(PROJECT).as_posix(): path.read_text(encoding="utf-8")
    for path in (PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md")))
}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(text):
    """Each `$ backline` line of a console block, with what is piped to it and the output shown."""
    for block in blocks(text, "console"):
        for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            lines = entry.replace("\\\n", "").splitlines()
            taken = next(
                n for n in range(1, len(lines) + 1) if "".join(lines[:n]).count("'") % 2 == 0
            )
            words = shlex.split("\n".join(lines[:taken]), comments=True)
            stdin, (program, *arguments) = (
                (words[1], words[3:]) if words[0] == "echo" else ("", words)
            )
            assert program == "backline"
            assert '"' not in "".join(arguments), "Windows PowerShell would strip the quotes"
            yield arguments, stdin, lines[taken:]


FIELDS = [f"docs/{field}.md" for field in ("characters", "patches", "music", "face", "shows")]
OTHERS = [page for page, text in PAGES.items() if blocks(text, "console") and page not in FIELDS]


@pytest.mark.parametrize("page", FIELDS + [pytest.param(p, marks=pytest.mark.slow) for p in OTHERS])
def test_a_pages_commands_run_in_order_in_a_new_workspace(page, studio, monkeypatch):
    monkeypatch.chdir(studio.root)
    for name, content in re.findall(r"as `(\S+)`:\n\n```\w+\n(.*?)```", PAGES[page], re.DOTALL):
        (studio.root / name).parent.mkdir(parents=True, exist_ok=True)
        (studio.root / name).write_text(content, "utf-8")
    for arguments, stdin, shown in commands(PAGES[page]):
        if "render_song" in arguments:
            need("browser")
        is_refused = any('"error"' in line for line in shown)
        done = studio.cli(*arguments, status=int(is_refused), stdin=stdin)
        printed = " ".join(done.stdout.split())
        for fragment in (part for line in shown for part in line.split("…")):
            assert " ".join(fragment.split()) in printed


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (PROJECT / page).parent / target if target else PROJECT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert not [
        page for page in PAGES if page != "README.md" and f"({page})" not in PAGES["README.md"]
    ]


def test_every_setting_is_documented():
    for section, value in msgspec.to_builtins(Config()).items():
        names = [f"[{section}] {key}" for key in value] if isinstance(value, dict) else [section]
        assert not [name for name in names if f"`{name}`" not in PAGES["docs/configuration.md"]]


def test_the_worked_example_adds_a_tool(studio, tmp_path):
    source = tmp_path / "source"
    for package in ("schemas", "handlers", "projections", "daemon", "max"):
        shutil.copytree(PROJECT / package, source / package)
    for block in blocks(PAGES["docs/architecture.md"], "python"):
        (source / block.splitlines()[0].removeprefix("# ")).write_text(block)
    for path, place, entry in [
        ("schemas/characters/tools.py", "commands=(", "NameMove"),
        (
            "daemon/domains/characters/domain.py",
            "with_paths(\n        paths,",
            "write(NameMove, name_move)",
        ),
    ]:
        text = (source / path).read_text().replace(place, f"{place}{entry},")
        (source / path).write_text(f"from handlers.characters.naming import *\n{text}")
    studio.environment["PYTHONPATH"] = str(source)

    agent, jab = studio.agent(), {"character_id": "mika", "move_input": "5L"}
    agent.call("create_character", character_id="mika")
    agent.call(
        "create_move", **jab, move_data={"input": "5L", "startup": 4, "active": 2, "recovery": 8}
    )
    before = studio.files()
    agent.call("name_move", **jab, name="Jab")
    assert agent.call("get_move", **jab)["name"] == "Jab"
    agent.call("undo")
    assert studio.files() == before
