"""What a comparison found, and its wording."""

from dataclasses import dataclass, field
from typing import Literal

from framescope.base.messages import printable
from framescope.base.words import counted

Cause = Literal["input", "setting", "device", "version", "device or version", "unknown"]


@dataclass
class Difference:
    """One subject, differing for one cause."""

    subject: str  # a function, "track", "rules", a table of analysis, or "frames"
    cause: Cause
    reason: str  # the cause in detail
    first_frame: int
    extent: str  # how far the first frame differs
    frames: int | None = 1  # how many differ; None when the subject is not compared frame by frame


@dataclass
class ComparisonReport:
    frames: int = 0  # compared
    differing: int = 0
    subjects: dict[str, None] = field(default_factory=lambda: {"frames": None})  # all that was compared, in order
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def equal(self) -> bool:
        return not self.differences

    def explain(self, difference: Difference) -> str:
        named = difference.reason.startswith((f"{difference.subject}.", f"{difference.subject} "))
        subject = "" if named or difference.subject == "frames" else f"{difference.subject}, "
        count = "" if difference.frames is None else f"{difference.frames} of {self.frames} frames differ, "
        return printable(f"{subject}{difference.reason}: {count}first at {difference.first_frame}: {difference.extent}")

    def lines(self) -> list[str]:
        notes = [printable(f"note: {note}") for note in self.notes]
        if self.equal:
            return [*notes, f"equal: {counted(self.frames, 'frame')}"]
        ordered = sorted(self.differences, key=lambda difference: difference.first_frame)
        causes = ", ".join(dict.fromkeys(difference.cause for difference in ordered))
        return [*map(self.explain, ordered), *notes, f"different from frame {ordered[0].first_frame}; cause: {causes}"]
