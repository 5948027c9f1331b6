"""A short round of the main commands, on any system. Run it with the Python that has framescope installed.

    python .ci/main_commands.py [DEVICE]

With a device other than `auto`, a runtime that does not work fails the round instead of falling back.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

COMMAND = [sys.executable, "-m", "framescope"]
WINDOW_SECONDS = 10


def framescope(folder: Path, line: str, status: int = 0) -> str:
    """Runs one command, checks its exit status, and returns what it printed."""
    print(f"framescope {line}", flush=True)
    done = subprocess.run([*COMMAND, *line.split()], cwd=folder, capture_output=True, text=True, timeout=600)
    if done.returncode != status or "Traceback" in done.stderr:
        sys.exit(f"error: status {done.returncode}, where {status} was expected\n{done.stdout}{done.stderr}")
    return done.stdout


def open_the_window(folder: Path, device: str) -> None:
    """The window has no end of its own, so it passes by playing for a while without an error."""
    print("framescope view clip.mp4", flush=True)
    command = [*COMMAND, "view", "clip.mp4", "--only", "fast,histogram", "--device", device]
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as window:
        try:
            _, errors = window.communicate(timeout=WINDOW_SECONDS)
        except subprocess.TimeoutExpired:
            window.kill()
            _, errors = window.communicate()
            if "Traceback" not in errors:
                return
    sys.exit(f"error: the window failed\n{errors}")


def main(folder: Path, device: str) -> None:
    if "camera:N" not in framescope(folder, "record --help"):
        sys.exit("error: the help does not say what SOURCE can be")
    framescope(folder, "record demo --no-such-option", status=2)
    framescope(folder, "devices")
    framescope(folder, f"record demo --frames 0:4 --video --keep-frames -o demo-run --device {device}")
    framescope(folder, f"replay demo-run --device {device}")
    framescope(folder, "report demo-run -o report.html")
    framescope(folder, "export demo-run --format csv -o frames.csv")
    (folder / "demo-run/annotated.mp4").rename(folder / "clip.mp4")
    for reader in ("native", "opencv"):
        printed = framescope(folder, f"record clip.mp4 --reader {reader} --only fast --jsonl --device {device}")
        if len(printed.splitlines()) != 4:
            sys.exit(f"error: the {reader} reader gave {len(printed.splitlines())} of 4 frames")
    framescope(folder, f"batch clip.mp4 -o batch --workers 1 --only minmax --device {device}")
    open_the_window(folder, device)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(Path(scratch), sys.argv[1] if len(sys.argv) > 1 else "auto")
