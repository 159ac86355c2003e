import pytest

from daemon.system.workspace import Workspace
from schemas.errors import Refusal


@pytest.mark.parametrize("marker", ["backline.toml", ".backline", "framesmith.rules.json"])
def test_the_workspace_is_the_flag_then_the_variable_then_a_parent(tmp_path, monkeypatch, marker):
    (tmp_path / "game/art").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "game/art")
    monkeypatch.delenv("BACKLINE_WORKSPACE", raising=False)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert Workspace.find().root == tmp_path / "Backline"
    (tmp_path / "game" / marker).touch()
    assert Workspace.find().root == tmp_path / "game"
    monkeypatch.setenv("BACKLINE_WORKSPACE", str(tmp_path / "named"))
    assert Workspace.find().root == tmp_path / "named"
    assert Workspace.find(tmp_path / "flag").root == tmp_path / "flag"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[http]\nprot = 1", "Did you mean 'port'?"),
        ("[faec]", "Did you mean 'face'?"),
        ("[http]\nport = 70000", "http.port"),
        ("log_level = 'loud'", "debug"),
        ("\n[http", "backline.toml"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, said):
    (tmp_path / "backline.toml").write_text(text)
    with pytest.raises(Refusal) as caught:
        Workspace(tmp_path).config()
    assert said in caught.value.message


def test_a_config_is_utf_8_as_notepad_saves_it(tmp_path):
    text = "[http]\r\n# Régie\r\nport = 9001\r\n"
    (tmp_path / "backline.toml").write_bytes(text.encode("utf-8-sig"))
    assert Workspace(tmp_path).config().http.port == 9001
    (tmp_path / "backline.toml").write_bytes(text.encode("cp1252"))
    with pytest.raises(Refusal, match="line 2 is not UTF-8"):
        Workspace(tmp_path).config()


@pytest.mark.needs("links")
def test_a_remote_client_imports_only_from_the_workspace(tmp_path):
    workspace = Workspace(tmp_path / "studio")
    workspace.prepare()
    (tmp_path / "outside.csv").touch()
    (workspace.root / "link.csv").symlink_to(tmp_path / "outside.csv")
    assert workspace.importable("../outside.csv", remote=False) == tmp_path / "outside.csv"
    for path in ("../outside.csv", "link.csv", ".backline/.gitignore", ".BACKLINE/x"):
        with pytest.raises(Refusal, match="inside the workspace"):
            workspace.importable(path, remote=True)
