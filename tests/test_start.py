"""start.py, with pip's call caught."""

import importlib.util
import shutil

import pytest


@pytest.fixture
def start(pytestconfig, tmp_path):
    """The module, in a copy of the project whose environment is made but empty."""
    for name in ("start.py", "pyproject.toml", "constraints.txt"):
        shutil.copy(pytestconfig.rootpath / name, tmp_path)
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/pyvenv.cfg").touch()
    spec = importlib.util.spec_from_file_location("start", tmp_path / "start.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_pinned_wheels_are_installed_and_again_only_when_the_pins_change(start, monkeypatch):
    calls = []
    monkeypatch.setattr("subprocess.call", lambda command, **_: calls.append(" ".join(command)))
    start.install("")
    start.install("")
    assert len(calls) == 1
    assert "--prefer-binary" in calls[0]
    assert "--constraint constraints.txt" in calls[0]

    start.CONSTRAINTS.write_text("numpy==2.0.0\n")
    start.install("")
    assert len(calls) == 2


def test_a_failed_installation_is_tried_again(start, monkeypatch):
    monkeypatch.setattr("subprocess.call", lambda *_, **__: 1)
    for _ in range(2):
        with pytest.raises(SystemExit, match="the installation failed"):
            start.install("")
