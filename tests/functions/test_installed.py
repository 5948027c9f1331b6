"""Functions from other packages that must be refused."""

import sys
from dataclasses import make_dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import create_model

from framescope import Config, FramescopeError
from framescope.config.tables import FIXED_TYPES
from framescope.functions import registry
from framescope.functions.installed import add_installed
from framescope.functions.sobel import Sobel
from framescope.plugin import Function, FunctionSettings, array, scalar
from framescope.results import Result
from tests.plugins import register


@pytest.fixture
def install(tmp_path, monkeypatch):
    register(tmp_path, "their-package", {"framescope.functions": {"theirs": "their_module:Theirs"}})
    ours = dict(registry())
    monkeypatch.syspath_prepend(tmp_path)

    def install(base=Sobel, **attributes):
        if base is not None:
            module = SimpleNamespace(
                Theirs=type("Theirs", (base,), {"name": "theirs", "focus_field": None} | attributes), __spec__=None
            )
            monkeypatch.setitem(sys.modules, "their_module", module)
        functions = dict(ours)
        monkeypatch.setattr(sys, "path", [str(tmp_path)])  # whatever else is installed is among ours already
        add_installed(functions)
        return functions

    return install


def settings(**fields):
    return create_model("Theirs", __base__=FunctionSettings, **fields)


def listing(table):
    return make_dataclass("Theirs", [("points", object, array(np.int32, "", ("x", "y"), table=table))])


def test_a_sound_function_runs_after_ours(install):
    assert list(install(Result=listing("points"))) == [*registry(), "theirs"]


def test_no_table_and_no_attribute_of_a_result_or_config_can_be_its_name(install):
    names = {*registry(), *FIXED_TYPES, *dir(Result), *dir(Config()), "rules", "upload", "read", "analysis"}
    for name in (name for name in names if not name.startswith("_")):
        with pytest.raises(FramescopeError, match=f"its name '{name}' is in use; mend or uninstall their-package"):
            install(name=name)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"base": None}, "does not load .*No module named 'their_module'"),
        ({"base": object}, "not a subclass of Function"),
        ({"base": Function}, "lacks Settings, Result, __init__, collect, reference"),
        ({"name": "Theirs"}, "lower case"),
        ({"name": "a.b"}, "lower case"),
        ({"Settings": dict}, "not a subclass of FunctionSettings"),
        ({"Settings": settings(size=(int, ...))}, "'size' has no default"),
        ({"Settings": settings(enabled=(bool, True))}, "other than 'enabled'"),
        ({"Settings": settings(maxSize=(int, 1))}, "'maxSize' must be a word in lower case"),
        ({"Result": dict}, "not a dataclass"),
        ({"Result": make_dataclass("Theirs", [("a", int, scalar(int, "")), ("b", int)])}, "'b' is not declared"),
        ({"Result": listing("corners")}, "table 'corners' is in use"),
        ({"Result": listing("events")}, "table 'events' is in use"),
    ],
)
def test_a_faulty_function_is_refused_by_name(install, attributes, message):
    with pytest.raises(FramescopeError, match=f"their_module:Theirs cannot be used: .*{message}"):
        install(**attributes)
