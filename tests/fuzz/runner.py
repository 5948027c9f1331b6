"""Runs the cases of one target under limits of memory and time, and tells findings from refusals."""

import faulthandler
import itertools
import json
import re
import resource
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path
from random import Random

import psutil
from astropy.utils.exceptions import AstropyWarning

import framescope
from framescope import FramescopeError, FramescopeWarning

MEMORY_CAP = 2 << 30  # beyond what the imports took, which for BLAS grows with the number of cores
MOST_MIB = 1024  # of resident memory
# A reader may quote a MemoryError as the fault of its file. Python's own has no text, which leaves empty brackets.
OUT_OF_MEMORY = re.compile(r"Unable to allocate|Cannot allocate| \(\)")
SLOW = 5  # seconds of processor time for one case
HUNG = 120  # seconds on the clock
SOUND = ("accepted", "refused")


class Slow(BaseException):
    """It is no Exception, so that no reader takes it for a broken file."""


def interrupt(*_):
    raise Slow(f"over {SLOW} s")


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def place_of(error):
    """The innermost line of framescope's that it passed through, or else the innermost of the fuzzer's."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if Path(frame.filename).is_relative_to(framescope.__path__[0])]
    frame = (ours or [frame for frame in frames if Path(frame.filename).parent == Path(__file__).parent])[-1]
    return f"{Path(frame.filename).name}:{frame.lineno}"


def outcome_of(target, random, folder, warned):
    """The word accepted or refused, or the kind and place of a finding; and the details."""
    peak_before = peak_mib()
    warned.clear()
    try:
        signal.setitimer(signal.ITIMER_PROF, SLOW)
        target(random, folder)
        outcome = "accepted"
    except FramescopeError as error:
        if OUT_OF_MEMORY.search(str(error)):
            return "memory", str(error)
        outcome = "refused"
    except (Exception, Slow) as error:
        return f"{type(error).__name__} at {place_of(error)}", str(error)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    if peak_mib() > max(peak_before, MOST_MIB):
        return "memory", f"{peak_mib()} MiB"
    return warned[0] if warned else (outcome, "")


def run_target(name, target, options):
    """Prints each new kind of finding, then one line of JSON with the counts, and exits."""
    cap = MEMORY_CAP + getattr(psutil.Process().memory_info(), "data", 0)
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    faulthandler.enable()
    signal.signal(signal.SIGPROF, interrupt)
    threading.current_thread().name = "framescope-fuzz"  # as on the capture thread, libraries' logs are kept quiet
    warned = []

    def note_warning(message, category, filename, line, *_):
        warned.append((f"{category.__name__} at {Path(filename).name}:{line}", str(message)))

    warnings.showwarning = note_warning
    warnings.simplefilter("ignore", FramescopeWarning)
    warnings.simplefilter("ignore", AstropyWarning)  # astropy turns these into log lines

    outcomes, end = Counter(), time.process_time() + options.seconds
    with tempfile.TemporaryDirectory(prefix=f"framescope-fuzz-{name}-") as folder:
        for case in itertools.count(options.first):
            # A crash or a hang leaves the folder behind, with the input and its number.
            Path(folder, "case").write_text(str(case))
            faulthandler.dump_traceback_later(HUNG, exit=True)
            outcome, detail = outcome_of(target, Random(f"{options.seed} {case}"), Path(folder), warned)
            if outcome not in (*SOUND, *outcomes):
                print(f"{name} case {case}: {outcome}: {detail!a:.300}", flush=True)
                if options.keep:
                    shutil.copytree(folder, Path(options.keep, f"{name}-{case}"), dirs_exist_ok=True)
            outcomes[outcome] += 1
            if outcomes.total() >= options.cases and time.process_time() >= end:
                break
    print(json.dumps({"target": name, "cases": outcomes.total(), "peak_mib": peak_mib(), **outcomes}), flush=True)
    sys.exit(0 if outcomes.keys() <= set(SOUND) else 1)
