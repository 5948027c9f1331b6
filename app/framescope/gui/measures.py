"""Which measures a set of settings gives, and which of them say most."""

from framescope.base.fields import measures_of
from framescope.config.model import Config


def measure_names(config: Config) -> list[str]:
    """The measures that these settings produce, such as "left.mean"."""
    return list(measures_of({name: part for name, part in config.part_types.items() if name != "rules"}))


def headline_measures(config: Config) -> list[str]:
    """The measures that the running functions declare as most telling, those of detectors first."""
    instances = sorted(config.instances.values(), key=lambda instance: not instance.function.gives_boxes)
    return [f"{each.name}.{headline.field}" for each in instances for headline in each.function.headlines]


def focus_measures(config: Config) -> list[str]:
    """A measure of sharpness for each instance of the function that suits focusing best: one with headlines."""
    able = [instance for instance in config.instances.values() if instance.function.focus_field]
    best = max((instance.function for instance in able), key=lambda function: bool(function.headlines), default=None)
    return [f"{each.name}.{each.function.focus_field}" for each in able if each.function is best]


def by_interest(config: Config) -> list[str]:
    """All measures, with those first that a plot should show."""
    names, telling = measure_names(config), headline_measures(config) + focus_measures(config)
    watched = [rule.measure for rule in config.rules]
    ordered = [name for name in watched if name in telling] + watched + telling + names
    return [name for name in dict.fromkeys(ordered) if name in names]
