"""Caches that are damaged or cannot be written cost time, and never a run."""

import os
import shutil
import subprocess
import sys
import tempfile

import numpy as np
import pytest

from framescope.opencl import cache, driver_caches, programs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's cache folders and file formats")

CALL = """
import numpy as np, framescope as fs
print(fs.min_max_location(np.full((8, 8), 7, np.uint8)).max)
"""

DAMAGES = {
    "emptied": lambda content: b"",
    "cut in half": lambda content: content[: len(content) // 2],
    "cut by a byte": lambda content: content[:-1],
    "garbage": lambda content: np.random.default_rng(0).bytes(len(content)),
    "zeroed from the middle": lambda content: content[: len(content) // 2].ljust(len(content), b"\0"),
}


def call_with(**environment):
    """One call on OpenCL in a new process. Falling back to the reference would warn, and that is an error here."""
    inherited = {name: value for name, value in os.environ.items() if name not in ("XDG_CACHE_HOME", "POCL_CACHE_DIR")}
    code = f"import warnings, framescope\nwarnings.simplefilter('error', framescope.FramescopeWarning)\n{CALL}"
    environment = inherited | {name: str(value) for name, value in environment.items()}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "7\n"), done.stderr


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file() and path.stat().st_size}


@pytest.fixture(scope="module")
def filled(opencl, tmp_path_factory):
    """The user's cache folder after one call."""
    folder = tmp_path_factory.mktemp("cache")
    call_with(XDG_CACHE_HOME=folder)
    return folder


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
@pytest.mark.parametrize("pattern", ["*.so", "program.bc"])
def test_only_the_damaged_files_of_pocl_are_removed(filled, tmp_path, pattern, damage):
    if not any(filled.rglob(pattern)):
        pytest.skip("needs PoCL")
    folder = shutil.copytree(filled / "pocl" / "kcache", tmp_path / "kcache")
    (folder / pattern.replace("*", "not-from-pocl")).write_bytes(b"the user's own file")
    before = files_in(folder)
    damaged = set(folder.glob(f"??/*/**/{pattern}"))
    for path in damaged:
        path.write_bytes(damage(path.read_bytes()))
    driver_caches.remove_damaged_files(folder)
    assert files_in(folder) == before - damaged
    assert not any(path.exists() for path in damaged)


def test_a_run_rebuilds_every_damaged_cache(filled, tmp_path):
    folder = shutil.copytree(filled, tmp_path / "cache")
    environment = os.environ | {"XDG_CACHE_HOME": str(folder), "PYOPENCL_NO_CACHE": "0"}
    subprocess.run([sys.executable, "-c", "import pyopencl.invoker"], env=environment, check=True)  # makes its database
    for path in files_in(folder):
        if not path.name.startswith("passed-"):  # without the self-test, nothing but the run itself meets the damage
            path.write_bytes(DAMAGES["cut in half"](path.read_bytes())[:2000])
    call_with(XDG_CACHE_HOME=folder)


def test_an_unwritable_home_gets_a_private_temporary_cache(opencl, tmp_path):
    (tmp_path / "file").touch()
    call_with(HOME=tmp_path / "file" / "home", TMPDIR=tmp_path)  # not even root can make a folder inside a file
    temporary = tmp_path / f"framescope-cache-{os.getuid()}"
    assert temporary.stat().st_mode & 0o777 == 0o700
    assert any(temporary.glob("framescope/passed-*"))


def test_a_user_without_a_home_gets_the_temporary_cache(tmp_path, monkeypatch):
    """As in a container that is started with a user id which it does not know."""
    for name in ("HOME", "XDG_CACHE_HOME", "POCL_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    monkeypatch.setattr(cache, "_temporary_cache", lambda: tmp_path)
    cache.write("entry")
    assert (tmp_path / "framescope" / "entry").is_file()
    assert driver_caches.pocl_folder() == tmp_path / "pocl"


@pytest.mark.parametrize("kind", ["open to all", "link"])
def test_a_temporary_cache_that_others_could_fill_is_not_used(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    planted = tmp_path / f"framescope-cache-{os.getuid()}"
    if kind == "link":
        planted.symlink_to(tempfile.mkdtemp())
    else:
        planted.mkdir()
        planted.chmod(0o777)
    chosen = cache._temporary_cache.__wrapped__()
    assert chosen.resolve() != planted.resolve()
    assert chosen.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_entry_of_ours_counts_as_missing(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache.write("entry", b"a binary" * 20)
    assert cache.read("entry") == b"a binary" * 20
    path = tmp_path / "framescope" / "entry"
    path.write_bytes(damage(path.read_bytes()))
    assert cache.read("entry") is None


def test_binaries_are_kept_for_a_driver_that_keeps_none(opencl, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(programs, "has_src_build_cache", lambda hardware: False)
    (tmp_path / "gpu").mkdir()
    (tmp_path / "gpu" / "one.cl").write_text("kernel void one(global int *out) { *out = 1; }")

    def kernel_names():
        return programs.Programs(opencl.compute.device).get("one", "gpu", tmp_path, {}).built.kernel_names

    assert kernel_names() == "one"
    with monkeypatch.context() as patch:
        patch.delattr(programs.Programs, "compile")
        assert kernel_names() == "one"
    (entry,) = (tmp_path / "framescope").iterdir()
    cache.write(entry.name, b"a binary that the driver refuses")
    assert kernel_names() == "one"
