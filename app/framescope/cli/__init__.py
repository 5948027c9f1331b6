"""The command line. Each command is a plain function in a module of its own."""

import importlib
import logging
import os
import sys
import warnings

import typer

from framescope import __version__
from framescope.cli.terminal import discard, fill_closed_streams, tell, uniform
from framescope.errors import FramescopeError, FramescopeWarning

COMMANDS = (
    "view",
    "record",
    "replay",
    "diff",
    "analyse",
    "export",
    "report",
    "train",
    "batch",
    "devices",
    "cameras",
    "bench",
)


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(invoke_without_command=True)(_before_any_command)
    for name in COMMANDS:
        app.command(name)(getattr(importlib.import_module(f"framescope.cli.{name}"), name))
    return app


def _before_any_command(
    context: typer.Context, version: bool = typer.Option(False, "--version", help="Print the version.")
) -> None:
    """An oscilloscope for video. With no command, opens the window."""
    if version:
        print(f"framescope {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        importlib.import_module("framescope.cli.view").view()


def main() -> None:
    """Exit with 0 when done, 1 when results differ or a rule or batch item failed, 2 when the command could not run."""
    _route_messages()
    # Windows can take seconds to open a camera otherwise. It must be set before OpenCV is loaded.
    os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")
    status = 0
    try:
        status = _run()
        sys.stdout.flush()
    except BrokenPipeError:  # the reader of our output left, as `head` does
        discard(sys.stdout)
    except (FramescopeError, OSError) as error:
        status = _fail(str(error))
    except MemoryError:
        status = _fail("out of memory")
    except typer.Abort:
        status = _fail("interrupted")
    except Exception as error:
        # Typer does not export the class of its usage errors.
        if not hasattr(error, "format_message"):
            raise
        status = _fail(f"{error.format_message()} (see --help)")
    sys.exit(status)


def _run() -> int:
    try:
        # On Windows, Typer would expand *, [1], ~, $NAME and %NAME% even in quotes: in patterns, names and passwords.
        return build_app()(prog_name="framescope", standalone_mode=False, windows_expand_args=False) or 0
    except SystemExit as leaving:
        # Typer turns a broken pipe into status 1, which here would mean that a check failed.
        raise leaving.__context__ if isinstance(leaving.__context__, BrokenPipeError) else leaving from None


def _fail(message: str) -> int:
    tell(f"error: {message}")
    return 2


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(f"note: {record.getMessage()}")


def _route_messages() -> None:
    fill_closed_streams()
    sys.stdout, sys.stderr = uniform(sys.stdout), uniform(sys.stderr)
    # OpenCV and its FFmpeg would print their own version of every problem, and a URL's password with it.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    warnings.simplefilter("always", FramescopeWarning)
    warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
    logger = logging.getLogger("framescope")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Notes())
