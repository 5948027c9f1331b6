"""constraints.txt keeps up with pyproject.toml. When it does not, run .ci/pin."""

import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def test_every_dependency_is_held_at_a_version_that_it_allows(pytestconfig):
    root = pytestconfig.rootpath
    lines = (root / "constraints.txt").read_text(encoding="utf-8").splitlines()
    held = {}
    for constraint in (Requirement(line) for line in lines if not line.startswith("#")):
        (specifier,) = constraint.specifier  # an address has none
        held.setdefault(constraint.name, []).append(specifier.version)

    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    for wanted in map(Requirement, project["dependencies"] + extras["cluster"] + extras["test"] + extras["lint"]):
        if wanted.name != "framescope":
            assert wanted.specifier, f"{wanted.name} has no lowest version"
            versions = held.get(canonicalize_name(wanted.name))
            assert versions, f"{wanted.name} is not in constraints.txt; run .ci/pin"
            assert all(version in wanted.specifier for version in versions), f"{wanted}: run .ci/pin"
