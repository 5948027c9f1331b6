"""How a function has some of its settings chosen from the footage."""

from abc import ABC, abstractmethod
from typing import Any

from framescope.base.settings import FunctionSettings


class Tuner(ABC):
    """Collects evidence from results, and turns it into plain values that a recording can store.

    A run shows it a sample of a file's frames before the first result. A source that cannot be sampled starts with
    the choice made without evidence, and changes to a second one once the tuner has seen enough.
    """

    keys: tuple[str, ...]  # the settings that it chooses
    # The settings to analyse a sample with. Tuners with equal probes would learn the same, so they share evidence.
    probe: FunctionSettings

    @abstractmethod
    def see(self, result: Any) -> None:
        """Take the function's result for one frame."""

    @abstractmethod
    def has_seen_enough(self) -> bool:
        """Whether a source's first moments have told enough."""

    @abstractmethod
    def choose(self, sizes: set[tuple[int, int]], sampled: bool) -> tuple[dict[str, Any], str]:
        """The values for frames of these sizes, and a sentence on them.

        `sampled` says that the evidence is spread over the whole source, and not only over its start.
        """
