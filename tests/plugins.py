"""Makes packages visible as pip would, without installing anything."""

import os
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "framescope-specks"


def register(folder, name, entry_points):
    """Writes the metadata through which Python finds a package's entry points, once `folder` is on its path."""
    info = folder / f"{name.replace('-', '_')}-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    lines = []
    for group, entries in entry_points.items():
        lines += [f"[{group}]", *(f"{key} = {value}" for key, value in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines) + "\n")


def environment_with_example(folder):
    """For a process in which the example package counts as installed."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    register(folder, project["name"], project["entry-points"])
    return importing_from(folder, EXAMPLE)


def importing_from(*folders):
    """The environment for a process that looks for modules in these folders first."""
    paths = [*map(str, folders), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
