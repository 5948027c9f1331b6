"""Checks that the tables of a Config agree with each other."""

from collections import Counter
from typing import TYPE_CHECKING

from framescope.analysis.parts import TrackResult
from framescope.analysis.settings import RuleSettings
from framescope.base.fields import measures_of
from framescope.base.words import nearest
from framescope.errors import SettingsError
from framescope.functions import registry

if TYPE_CHECKING:
    from framescope.config.model import Config


def check_config(config: "Config") -> None:
    """Raise a SettingsError unless tracking, lines, zones and rules fit each other and the functions that run."""
    for kind, entries in (("line", config.lines), ("zone", config.zones), ("rule", config.rules)):
        for name, count in Counter(entry.name for entry in entries).items():
            if count > 1:
                raise SettingsError(f"{count} {kind}s have the name {name!r}; give each its own")
    _check_tracking(config)
    if not config.rules:
        return
    running = {name: part for name, part in config.part_types.items() if name != "rules"}
    known = measures_of({name: function.Result for name, function in registry().items()} | {"track": TrackResult})
    known |= measures_of(running)
    by_name = {rule.name: rule for rule in config.rules}
    for rule in config.rules:
        prefix, owner = f"rule {rule.name!r}", rule.measure.partition(".")[0]
        if rule.measure not in known:
            raise SettingsError(f"{prefix}: unknown measure {rule.measure!r}; {nearest(rule.measure, known)}")
        if owner not in running:
            raise SettingsError(f"{prefix} measures {rule.measure}, but {owner} does not run")
        _check_named(rule, by_name)


def _check_tracking(config: "Config") -> None:
    if config.track is None:
        if config.lines or config.zones:
            raise SettingsError("lines and zones need tracking; add [track]")
        return
    detectors = [name for name, instance in config.instances.items() if instance.function.gives_boxes]
    source = config.track.source
    if not detectors:
        choices = " or ".join(name for name, function in registry().items() if function.gives_boxes)
        raise SettingsError(f"tracking, lines and zones need a function that gives boxes ({choices}), and none runs")
    if source is None and len(detectors) > 1:
        raise SettingsError(f"{' and '.join(detectors)} give boxes; say which to track with track.source")
    if source is not None and source not in detectors:
        cause = "gives no boxes" if source in config.functions else "does not run"
        raise SettingsError(f"track.source is {source!r:.80}, which {cause}; {nearest(source, detectors)}")


def _check_named(rule: RuleSettings, by_name: dict[str, RuleSettings]) -> None:
    """Check the other rules that this one names, as in `unless`."""
    for key, names in rule.named.items():
        for other in names:
            if other == rule.name:
                ending = ", so it could never fire" if key == "unless" else ""
                raise SettingsError(f"rule {rule.name!r} names itself in {key}{ending}")
            if other not in by_name:
                others = [name for name in by_name if name != rule.name]
                hint = nearest(other, others) if others else "there is no other rule"
                raise SettingsError(f"rule {rule.name!r}: {key} names an unknown rule {other!r}; {hint}")
            if key != "unless" and by_name[other].named[key]:
                raise SettingsError(f"rule {rule.name!r}: {key} names {other!r}, which must not have {key} itself")
