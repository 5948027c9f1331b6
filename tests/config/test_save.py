import itertools
import shutil
from pathlib import Path

import pytest

from framescope.base.paths import data_folder
from framescope.config.files import preset_names
from framescope.config.model import Config
from framescope.config.save import save
from framescope.errors import SettingsError

TEXT = """\
# Top
[FAST]  # corners
Threshold = 25  # why
region = [1, 2, 30, 40]

[hog]

# The door
[[line]]
name = "door"
points = [[1, 2], [3, 4]]  # measured

[[line]]
name = "gate"  # by the road
points = [[5, 6], [7, 8]]

# Last
[sobel]
"""


def changed(path, change):
    tables = Config.load(path).to_dict()
    change(tables)
    config = Config.from_dict(tables)
    save(config, path, path)
    assert Config.load(path) == config
    return path.read_text("utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_what_changed_is_rewritten(tmp_path, encoding, newline):
    path = tmp_path / "a.toml"
    path.write_text(TEXT, encoding, newline=newline)

    def change(tables):
        tables["fast"]["threshold"] = 30
        tables["line"][0]["points"][0] = [9.0, 2.0]
        tables["line"][1]["name"] = 'the "gate"'

    text = changed(path, change)
    wanted = TEXT.replace("= 25", "= 30").replace("[[1, 2]", "[[9, 2]").replace('"gate"', r'"the \"gate\""')
    assert text.replace("\n\n[track]\n", "\n") == wanted


@pytest.mark.parametrize(
    "change",
    [
        lambda tables: tables["line"].pop(0),
        lambda tables: tables["line"].pop(1),
        lambda tables: tables.pop("line"),
        lambda tables: tables.pop("fast"),
        lambda tables: tables["fast"].pop("region"),
        lambda tables: tables["line"].append({"name": "new", "points": [[0, 0], [1, 1]]}),
    ],
)
def test_comments_on_what_stays_survive(tmp_path, change):
    path = tmp_path / "a.toml"
    path.write_text(TEXT)
    text = changed(path, change)
    for comment in ("# Top", "# corners", "# why", "# Last\n[sobel]"):
        assert comment in text
    assert ("# The door\n[[line]]" in text) == ('"door"' in text)
    assert ("# by the road" in text) == ('"gate"' in text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "fast.threshold = 9\n",
        "fast = { threshold = 9 }\n",
        'hog = {}\nline = [{ name = "a", points = [[0, 0], [1, 1]] }]\n',
        "[hog]\nenabled = false\n[track]\nenabled = false\n[camera]\nfps = 5\n",
        TEXT,
    ],
)
def test_any_settings_over_any_file_load_as_themselves(tmp_path, text):
    path = tmp_path / "a.toml"
    configs = [Config(), Config(functions={}), *(Config.combine(preset=name) for name in preset_names())]
    configs.append(
        Config.from_dict({"hog": {"height": [50, 160]}, "line": [{"name": "a", "points": [[0, 0], [2, 2]]}]})
    )
    for pair in itertools.pairwise([*configs, configs[0]]):
        path.write_text(text)
        for config in pair:
            save(config, path, path)
            assert Config.load(path) == config


def test_a_model_is_still_found_when_the_settings_move(tmp_path):
    shutil.copy(data_folder("resources") / "people.yml", tmp_path / "mine.yml")
    old, new = tmp_path / "a.toml", tmp_path / "elsewhere" / "b.toml"
    old.write_text('[hog]\nmodels = ["mine.yml"]\n')
    new.parent.mkdir()
    config = Config.load(old)
    save(config, new, old)
    assert Config.load(new) == config
    save(config, old, old)
    assert old.read_text() == '[hog]\nmodels = ["mine.yml"]\n'


def test_certificates_are_still_found_when_the_settings_move(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old, new, text = Path("old/s.toml"), Path("new.toml"), '[stream]\nca_file = "camera.pem"\n'
    old.parent.mkdir()
    old.write_text(text)
    old.with_name("camera.pem").touch()
    save(Config.load(old), old, template=old)
    assert old.read_text().startswith(text)
    save(Config.load(old), new, template=old)
    assert Config.load(new).stream.ca_file == str(tmp_path / "old" / "camera.pem")


def test_a_file_that_is_not_toml_is_left_alone(tmp_path):
    path = tmp_path / "a.toml"
    path.write_text("# mine\n[fast")
    with pytest.raises(SettingsError, match="not saved"):
        save(Config(), path, path)
    assert path.read_text() == "# mine\n[fast"
    with pytest.raises(SettingsError, match="cannot save"):
        save(Config(), tmp_path / "missing" / "a.toml")


@pytest.mark.parametrize("text", ["fast = 3", "[[fast]]", "rule = 3", "rule = [3]", "[line]", "[zone.plaza]"])
def test_a_file_whose_tables_have_the_wrong_shape_is_left_alone(tmp_path, text):
    path = tmp_path / "a.toml"
    path.write_text(text)
    with pytest.raises(SettingsError, match=r"not saved: the file's '\w+' is not a (list of )?table"):
        save(Config(), path, path)
    assert path.read_text() == text


def test_an_instance_keeps_its_comments_and_its_table_while_it_is_switched_off(tmp_path):
    path = tmp_path / "a.toml"
    text = '[fast]\n\n# The corner\n["côté"]\nfunction = "Measures"\nregion = [0, 0, 8, 8]  # measured\n'
    path.write_text(text, "utf-8")
    moved = changed(path, lambda tables: tables["côté"].update(region=[1, 0, 8, 8]))
    assert "# The corner\n" in moved
    assert "region = [1, 0, 8, 8]  # measured" in moved
    save(Config.from_dict({"fast": {}}), path, path, switched_off=["côté"])
    assert path.read_text("utf-8") == moved + "enabled = false\n"


def test_a_path_that_the_system_refuses_is_named(tmp_path):
    path = tmp_path / ("x" * 300)
    with pytest.raises(SettingsError, match=r"cannot save .*x{300}"):
        save(Config(), path, template=path)
