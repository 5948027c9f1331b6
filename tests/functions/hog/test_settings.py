import pytest

from framescope.errors import SettingsError
from framescope.functions.hog.model import HogModel
from framescope.functions.hog.settings import HogSettings


def test_models_are_names_paths_or_objects_and_dump_as_sources(tmp_path):
    people, path = HogModel.load("people"), tmp_path / "copy.yml"
    people.save(path)
    settings = HogSettings.parse({"models": ["people", path, str(path), people]})
    dumped = settings.model_dump(mode="json")
    assert dumped["models"] == ["people", str(path), str(path), "people"]
    assert HogSettings.parse(dumped) == settings
    assert HogSettings.parse({"models": people}) == HogSettings.parse({"models": "people"}) == HogSettings()


@pytest.mark.parametrize(
    ("key", "value"),
    [("models", []), ("models", [3]), ("models", "absent.yml"), ("scale_step", 0.9), ("height", [160, 50])],
)
def test_mistakes_name_the_key(key, value):
    with pytest.raises(SettingsError, match=f"hog.{key}"):
        HogSettings.parse({key: value}, "hog")
