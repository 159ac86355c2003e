import pytest
from hypothesis import HealthCheck, settings

from tests.harness import Studio
from tests.needs import need

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        need(*marker.args)


@pytest.fixture
def studio(tmp_path):
    with Studio(tmp_path / "studio") as studio:
        yield studio


@pytest.fixture(scope="module")
def shared_studio(tmp_path_factory):
    """One daemon for a whole file of tests, since each start takes over a second."""
    with Studio(tmp_path_factory.mktemp("studio")) as studio:
        yield studio
