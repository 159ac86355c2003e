import pytest

from tests.characters.edits import FILES
from tests.harness import Studio


@pytest.fixture(scope="module")
def dojo(tmp_path_factory):
    """A workspace with two characters, and two agents at work in it."""
    with Studio(tmp_path_factory.mktemp("dojo")) as studio:
        for path, data in FILES.items():
            (studio.root / path).parent.mkdir(parents=True, exist_ok=True)
            (studio.root / path).write_bytes(data)
        studio.first, studio.second = studio.agent(name="first"), studio.agent(name="second")
        studio.first.call("create_checkpoint", name="fresh")
        yield studio


@pytest.fixture(autouse=True)
def back_to_fresh(request):
    yield
    if "dojo" in request.fixturenames:
        request.getfixturevalue("dojo").second.call("restore_checkpoint", name="fresh")
