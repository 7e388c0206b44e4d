import pytest

import cogsure as cs


def test_every_public_name_loads_as_itself():
    assert {"fit", "DDM", "Live"} <= set(dir(cs))
    assert [getattr(cs, name).__name__ for name in cs.__all__] == cs.__all__
    with pytest.raises(AttributeError, match="no attribute 'fitt'"):
        _ = cs.fitt


def test_each_verb_has_a_file_of_its_name():
    homes = {name: getattr(cs, name).__module__ for name in cs.__all__ if name.islower()}
    assert [name for name, home in homes.items() if not home.endswith(f".{name}")] == []
