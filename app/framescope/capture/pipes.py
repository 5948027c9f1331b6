"""Standard input and other pipes, which can be read only once."""

import os
import stat

STANDARD_INPUT = "-"


def is_standard_input(name: str) -> bool:
    """A file that exists under the name wins, as it does over every other reading."""
    return name == STANDARD_INPUT and not os.path.exists(name)


def is_pipe(name: str) -> bool:
    """Whether the bytes come at the writer's pace, with no way back. Standard input may also be a plain file."""
    try:
        return not stat.S_ISREG(os.stat(0 if is_standard_input(name) else name).st_mode)
    except OSError:
        return False
