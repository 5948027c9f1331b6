"""Runs framescope or its tests from a fresh clone, in a virtual environment that it makes in `.venv`.

python3 start.py record demo     any framescope command
python3 start.py test            the tests; further arguments go to pytest
"""

import importlib.util
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
CONSTRAINTS = ROOT / "constraints.txt"
ENVIRONMENT = ROOT / ".venv"
PYTHON = str(ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))


def install(extra: str) -> None:
    """Installs the versions in constraints.txt, and again only when that file or pyproject.toml has changed."""
    project = b"".join(path.read_bytes() for path in (ROOT / "pyproject.toml", CONSTRAINTS) if path.exists())
    stamp = ENVIRONMENT / f"installed-{extra or 'plain'}.txt"
    if stamp.exists() and stamp.read_bytes() == project:
        return
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        if not importlib.util.find_spec("ensurepip"):
            sys.exit("error: this Python lacks its venv module; run: sudo apt install python3-venv")
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    print("note: installing into .venv, which takes a minute or two", file=sys.stderr)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    # Where this system is too old for a library's newest wheel, an older wheel is better than compiling Qt.
    pip += ["--prefer-binary", "--constraint", CONSTRAINTS.name]
    if subprocess.call([*pip, "--editable", f".[{extra}]" if extra else "."], cwd=ROOT, stdout=sys.stderr):
        sys.exit("error: the installation failed; pip's messages above say why")
    stamp.write_bytes(project)


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["test"]:
        install("test")
        os.chdir(ROOT)
        command = [PYTHON, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", *arguments[1:]]
    else:
        install("")
        command = [PYTHON, "-m", "framescope", *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)  # so that signals reach the command itself


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - this is where an older Python is told so
        sys.exit("error: framescope needs Python 3.11 or later")
    main(sys.argv[1:])
