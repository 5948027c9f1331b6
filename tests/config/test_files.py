"""Settings files as editors save them and as people mistype them."""

import pytest

from framescope import Config, HogModel
from framescope.config.files import MAX_FILE_BYTES
from framescope.errors import SettingsError

TEXT = """\
# Entrée
[fast]
threshold = 30
ties = "openvx"

[hog]
models = ["people"]

[[line]]
name = "Tür"
points = [[6, 0], [6, 57]]
"""
MEANT = {
    "fast": {"threshold": 30, "ties": "openvx"},
    "hog": {},
    "line": [{"name": "Tür", "points": [[6, 0], [6, 57]]}],
}


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "mine.toml").write_bytes(data.encode() if isinstance(data, str) else data)
        return Config.load(tmp_path / "mine.toml")

    return load


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["plain", "bom"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_any_encoding_and_line_ending_gives_the_same_settings(load, encoding, mark, newline):
    assert load((mark + TEXT.replace("\n", newline)).encode(encoding)) == Config.from_dict(MEANT)


@pytest.mark.parametrize("spell", [str.upper, str.title])
def test_letter_case_counts_only_in_the_users_own_names(load, spell):
    assert load(spell(TEXT).replace("TÜR", "Tür")) == Config.from_dict(MEANT)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[fast]\ntreshold = 30", "unknown setting fast.treshold; did you mean 'threshold'"),
        ("[fast]\nenable = false", "unknown setting fast.enable; did you mean 'enabled'"),
        ("[fast]\nenabled = false\ntreshold = 30", "fast.treshold"),
        ("[histgram]", r"unknown table \[histgram\]; did you mean 'histogram'"),
        ("[[lines]]", "did you mean 'line'"),
        ("[fast]\nthreshold = 256", "fast.threshold = 256 is not valid: .* 255"),
        ("[fast]\nthreshold = 0", "fast.threshold = 0 is not valid: .* 1$"),
        ("[fast]\nthreshold = '30'", "fast.threshold = '30' is not valid: .*integer"),
        ("[fast]\nenabled = 'no'", "fast.enabled = 'no' is not valid: it must be true or false"),
        ("[fast]\ngrid = [8]", r"fast.grid = \[8\] is not valid: wrong number of values"),
        ("[sobel]\nborder = 'replicated'", "sobel.border = 'replicated' is not valid: did you mean 'replicate'"),
        ("[hog]\nthreshold = nan", "hog.threshold = nan is not valid"),
        ("[hog]\nmodels = ['peple']", "hog.models .* the built-in models are people"),
        ("[line]\nname = 'a'", r"each written \[\[line\]\]"),
        ("[[line]]\nname = 'a'", r"line\[0\].points is missing"),
        ("[[rule]]\nname = 'a'\nmeasure = 'fast.cont'\nbelow = 1", "did you mean 'fast.count'"),
        ("[fast]\n[Fast]", "'Fast' is given twice"),
        ("[hog]\nthreshold = 0,5", "not valid TOML: .*line 2"),
        (TEXT.encode("cp1252"), "not UTF-8 or UTF-16 text at line 1; save it as UTF-8"),
        pytest.param("[fast]\nthreshold = 0x" + "f" * 5000, "'threshold' holds a whole number of more", id="long"),
        pytest.param("a = " + "[" * 100 + "]" * 100, "nested too deeply", id="deep list"),
        pytest.param("a = " + "[" * 100_000, "nested too deeply", id="deeper list"),
        pytest.param("a." * 10_000 + "a = 1\n[b]", "keys or brackets are nested too deeply", id="deep key"),
        pytest.param("#" * (MAX_FILE_BYTES + 1), "the limit is 1 MiB", id="large"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_way_out(load, text, message):
    with pytest.raises(SettingsError, match=rf"mine\.toml.*{message}"):
        load(text)


def test_a_polygon_of_many_decimals_is_not_taken_for_a_deep_key(load):
    corners = [[x + 0.5, x * x % 97 + 0.5] for x in range(5000)]
    assert len(load(f"[[zone]]\nname = 'a'\npolygon = {corners}").zones[0].polygon) == 5000


@pytest.mark.parametrize("name", ["missing.toml", "."])
def test_a_file_that_cannot_be_read_is_named(tmp_path, name):
    with pytest.raises(SettingsError, match=f"cannot read the settings file .*{tmp_path.name}"):
        Config.load(tmp_path / name)


def test_a_model_beside_the_file_is_found_from_any_folder(load, tmp_path):
    HogModel.load("people").save(tmp_path / "own.yml")
    assert load("[hog]\nmodels = ['own.yml']").hog.models[0].source == str(tmp_path / "own.yml")
