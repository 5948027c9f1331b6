"""Works on results that were made earlier: runs today's tracker and rules over them, and distrusts their values."""

import contextlib
import dataclasses
from collections.abc import Iterator

from framescope.analysis.analyser import Analyser
from framescope.analysis.parts import ANALYSIS_PARTS
from framescope.config.model import Config
from framescope.errors import FramescopeError, RecordingError
from framescope.results import Result


def analysed(result: Result, config: Config, analyser: Analyser) -> Result:
    """Advance the analyser by one frame. Returns a copy of the result with the analyser's own parts."""
    parts = {name: part for name, part in result.parts.items() if name not in ANALYSIS_PARTS}
    copy = dataclasses.replace(result, parts=parts)
    analyser.update(config.analysis)
    with stored_values(result.frame):
        analyser.step(copy)
    return copy


@contextlib.contextmanager
def stored_values(frame: int) -> Iterator[None]:
    """Turn errors into a RecordingError, in code that trusts a part. A forged one can hold what no function gives."""
    try:
        yield
    except FramescopeError:
        raise
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise RecordingError(f"the results of frame {frame} hold impossible values ({error})") from error
