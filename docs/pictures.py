"""Remakes the pictures of the window, the report and the marks. It follows the tutorial with a simulated mouse.

    xvfb-run -a -s "-screen 0 1400x900x24" python docs/pictures.py

It needs `ffmpeg`, which shrinks each picture to 256 colours, and `chromium`, which draws the report.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import QPoint, QSettings, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QAbstractButton, QApplication, QLabel, QLineEdit

from framescope.config.model import Config
from framescope.gui.window import Window

IMAGES = Path(__file__).parent / "images"
GATE = "line=[{name='gate', points=[[384, 200], [384, 431]]}]"
CORNER = "zone=[{name='corner', polygon=[[480, 250], [740, 250], [740, 425], [480, 425]]}]"
LEFT = Qt.MouseButton.LeftButton


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("error: the window did not get to the next step")
        QTest.qWait(50)


def press(window: Window, name: str) -> None:
    def ready() -> list[QAbstractButton]:
        named = [each for each in window.findChildren(QAbstractButton) if name in (each.text(), each.accessibleName())]
        return [button for button in named if button.isVisible() and button.isEnabled()]

    wait_until(ready)
    QTest.mouseClick(ready()[0], LEFT)


def drag(window: Window, start: tuple[int, int], end: tuple[int, int]) -> None:
    """Drag between two points of the frame."""
    first, last = (QPoint(*map(round, window.video.transform.to_widget(point))) for point in (start, end))
    QTest.mousePress(window.video, LEFT, pos=first)
    QTest.mouseMove(window.video, last)
    QTest.mouseRelease(window.video, LEFT, pos=last)


def show_frame(window: Window, frame: int) -> None:
    wait_until(window.commands["go_to"].isEnabled)
    window.go_to(frame)
    wait_until(lambda: window.video.picture and window.video.picture.result.frame == frame)


def analyse_whole_clip(window: Window) -> None:
    press(window, "Analyse whole clip")
    wait_until(lambda: "checked all 250 frames" in [label.text() for label in window.results.findChildren(QLabel)])


def close_source(window: Window) -> None:
    window.commands["close"].trigger()
    window.files.clear_recent()


def shrink(source: Path, name: str) -> None:
    palette = "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"
    subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", source, "-vf", palette, IMAGES / name], check=True)


def photograph(window: Window, scratch: Path, name: str) -> None:
    QTest.qWait(1000)  # the panels follow the picture a little later
    window.grab().save(str(scratch / name))
    shrink(scratch / name, name)


def window_pictures(scratch: Path) -> None:
    window = Window(Config(), QSettings(str(scratch / "window.ini"), QSettings.Format.IniFormat))
    window.resize(1280, 720)
    window.statusBar().hide()  # it names the machine that took the picture
    window.show()
    press(window, "Play the demo")
    show_frame(window, 40)
    window.result_tabs.setCurrentWidget(window.scopes)
    photograph(window, scratch, "window-scopes.png")
    window.result_tabs.setCurrentWidget(window.results)
    close_source(window)

    press(window, "Follow a spot")
    press(window, "Play the demo")
    analyse_whole_clip(window)
    show_frame(window, 118)
    photograph(window, scratch, "window-spot.png")
    close_source(window)

    press(window, "Count people")
    photograph(window, scratch, "window-jobs.png")

    press(window, "Play the demo")
    show_frame(window, 4)
    press(window, "Draw a line")
    drag(window, (384, 200), (384, 430))
    QTest.qWait(500)
    name = next(box for box in window.findChildren(QLineEdit) if box.text() == "line1")
    name.selectAll()
    QTest.keyClicks(name, "gate")
    QTest.keyClick(name, Qt.Key.Key_Return)
    photograph(window, scratch, "window-line.png")

    analyse_whole_clip(window)
    show_frame(window, 200)
    QTest.mouseClick(window.video, LEFT, pos=QPoint(5, 5))  # deselects the line
    photograph(window, scratch, "window.png")

    window.quit()
    for thread in (window.player, window.renderer, window.evaluator):
        thread.join()


def framescope(scratch: Path, *arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "framescope", *arguments], cwd=scratch, check=True)


def report_picture(scratch: Path) -> None:
    framescope(scratch, "record", "demo", "--preset", "people", "--set", GATE, "-o", "walk")
    framescope(scratch, "report", "walk")
    browser = ["chromium", "--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1150,820"]
    page = (scratch / "walk-report.html").as_uri()
    subprocess.run([*browser, "--screenshot=report.png", page], cwd=scratch, check=True)
    shrink(scratch / "report.png", "report.png")


def job_picture(scratch: Path, preset: str, frame: int, *options: str) -> None:
    """One frame of the preset's annotated video."""
    recording = ["--frames", f"0:{frame + 1}", "--video", "-o", preset]
    framescope(scratch, "record", "demo", "--preset", preset, *recording, *options)
    video, picture = scratch / preset / "annotated.mp4", IMAGES / f"job-{preset}.jpg"
    choice = ["-vf", f"select=eq(n\\,{frame})", "-frames:v", "1", "-q:v", "2"]
    subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", video, *choice, picture], check=True)


if __name__ == "__main__":
    application = QApplication(["framescope"])
    application.setStyle("Fusion")
    with tempfile.TemporaryDirectory() as folder:
        window_pictures(Path(folder))
        report_picture(Path(folder))
        job_picture(Path(folder), "people", 128, "--set", GATE, "--set", CORNER)
        job_picture(Path(folder), "features", 20)
