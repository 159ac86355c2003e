import pytest

from tests.characters.edits import FILES
from tests.characters.project import Project, worked_example


@pytest.fixture
def project():
    """Ember in the new layout, and Moss in the old."""
    return Project(FILES)


@pytest.fixture
def real():
    """Framesmith's own samples: test_char in the new layout, and glitch in the old."""
    return Project.sample("new", "old")


@pytest.fixture
def example():
    return worked_example()
