"""A seeded mutation fuzzer for every reader of outside bytes or text that framescope has written itself.

    python -m tests.fuzz all|TARGET[,TARGET...] SECONDS [--seed N] [--first CASE]

Each target runs for that much processor time, one after another. A reader may accept a changed input or raise a
FramescopeError. A wrong answer, any other exception, a warning from a library, a slow case, a hang, a crash or too
much memory is a finding, and sets exit status 1. A case depends only on the seed and its number, so
`TARGET 0 --first CASE` runs just that one again. POSIX only, for the memory cap.
"""

import argparse
import multiprocessing
import sys

from tests.fuzz import batches, fits, models, names, recordings, settings, stacks, stills, streams, text, tiff, video
from tests.fuzz.runner import run_target

# Each takes a seeded Random and a folder to write in, makes one input, reads it, and asserts what must hold.
TARGETS = {
    "settings": settings.fuzz_settings,
    "saving": settings.fuzz_saving,
    "model": models.fuzz_model,
    "recording": recordings.fuzz_recording,
    "logs": recordings.fuzz_logs,
    "batch": batches.fuzz_batch,
    "ser": stacks.fuzz_ser,
    "cine": stacks.fuzz_cine,
    "npy": stacks.fuzz_npy,
    "fits": fits.fuzz_fits,
    "tiff": tiff.fuzz_tiff,
    "still": stills.fuzz_still,
    "names": names.fuzz_names,
    "framing": video.fuzz_framing,
    "packets": video.fuzz_packets,
    "video": video.fuzz_video,
    "stream": streams.fuzz_stream,
    "boxes": text.fuzz_boxes,
    "options": text.fuzz_options,
    "messages": text.fuzz_messages,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", help=f"all, or some of {', '.join(TARGETS)}")
    parser.add_argument("seconds", type=float)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--cases", type=int, default=1, help="run at least this many, however long they take")
    parser.add_argument("--keep", metavar="FOLDER", help="copy the input of each new finding to here")
    options = parser.parse_args()
    chosen = list(TARGETS) if options.targets == "all" else options.targets.split(",")
    if unknown := [name for name in chosen if name not in TARGETS]:
        parser.error(f"unknown target {unknown[0]}")

    status = 0
    for name in chosen:
        # In a process of its own, so that the peak memory is the target's, and a crash does not end the others.
        process = multiprocessing.get_context("fork").Process(target=run_target, args=(name, TARGETS[name], options))
        process.start()
        process.join()
        if process.exitcode:
            print(f"{name} ended with status {process.exitcode}", flush=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
