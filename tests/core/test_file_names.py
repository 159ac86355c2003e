import pytest

from handlers.file_names import is_reserved_on_windows


@pytest.mark.parametrize("name", ["CON", "aux.v2", "Com1", "lpt²", "nul .old"])
def test_windows_device_names_are_reserved(name):
    assert is_reserved_on_windows(name)


@pytest.mark.parametrize("name", ["Conga", "aux send", "com10", "my.con"])
def test_names_that_only_resemble_them_are_not(name):
    assert not is_reserved_on_windows(name)
