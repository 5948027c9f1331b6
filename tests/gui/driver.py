"""Works the window as a user does, and makes sources for it."""

import itertools
import threading
import time
from fractions import Fraction

import av
import numpy as np
from PyQt6.QtCore import QPoint, QSettings, Qt
from PyQt6.QtGui import QKeySequence
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QFileDialog, QLabel, QLineEdit, QTableView, QToolButton

from framescope.capture import Picture, SourceInfo
from framescope.capture.cameras.abilities import CameraAbilities, CameraControl, CameraMode
from framescope.config.model import Config
from framescope.errors import SourceError
from framescope.gui.engine.sources import SourceRequest
from framescope.gui.window import Window

LEFT = Qt.MouseButton.LeftButton
WIDTH, HEIGHT, FRAMES = 96, 64, 40
DARK = (range(10, 15), range(25, 28))
LIGHT = {"histogram": {}, "minmax": {}, "sobel": {}, "fast": {}}


def frame_image(number):
    """Noise, with the frame's number in its first pixel. The frames in DARK are nearly black."""
    top = 50 if any(number in frames for frames in DARK) else 200
    image = np.random.default_rng(number).integers(20, top, (HEIGHT, WIDTH), np.uint8)
    image[0, 0] = number % 50
    return image


def write_clip(path, fps=25, pixel_aspect=1):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", rate=fps)
        stream.codec_context.width, stream.codec_context.height, stream.codec_context.pix_fmt = WIDTH, HEIGHT, "gray"
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        for number in range(FRAMES):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame_image(number), "gray")))
        container.mux(stream.encode())
    return path


class FakeCamera:
    """A live source that can stall, and that takes no exposure above 100."""

    kind = "camera"

    def __init__(self):
        self.stalled = threading.Event()
        self.opened = self.closed = 0
        self.unplugged = False

    def open(self, options, link):
        self.opened += 1
        self.link = link
        return self

    @property
    def info(self):
        exposure = min(self.link.camera.exposure or 10.0, 100.0)
        abilities = CameraAbilities(
            (CameraMode("GREY", (WIDTH, HEIGHT), (100, 50)),), {"exposure": CameraControl(3, 303, 4)}
        )
        return SourceInfo(
            "fake", "camera", "opencv", live=True, fps=100, camera={"exposure": exposure}, abilities=abilities
        )

    def pictures(self):
        link = self.link
        for number in itertools.count():
            link.sleep(0.01)
            while self.stalled.is_set() and not link.stopped:
                link.sleep(0.01)
            if link.stopped:
                return
            if self.unplugged:
                raise SourceError("the camera is unplugged")
            yield Picture(frame_image(number), number, number / 100, captured=time.time())

    def close(self):
        self.closed += 1


class Driver:
    def __init__(
        self, qtbot, folder, source=None, tables=LIGHT, *, device="reference", file=None, paused=True, advanced=True
    ):
        self.qtbot = qtbot
        preferences = QSettings(str(folder / "memory.ini"), QSettings.Format.IniFormat)
        config = Config.load(file) if file else Config.from_dict(tables)
        self.window = window = Window(config, preferences, device, file)
        window.resize(1366, 768)
        window.job_panel.advanced.setChecked(advanced)
        window.show()
        self.activate()
        if source is not None:
            # In one change: pausing afterwards would race with the first frames.
            window.player.change(request=SourceRequest(source), playing=not paused)
            self.until(lambda: self.picture is not None and window.commands["forward"].isEnabled())
            QApplication.processEvents()  # the panels that came with the picture move it aside

    def activate(self):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    def close(self):
        self.window.quit()
        for thread in (self.window.player, self.window.renderer, self.window.evaluator):
            thread.join(20)
            assert not thread.alive

    @property
    def picture(self):
        return self.window.video.picture

    @property
    def frame(self):
        return self.picture.result.frame if self.picture else None

    @property
    def config(self):
        return self.window.document.config

    @property
    def message(self):
        return self.window.banner.text.text() if self.window.banner.isVisible() else ""

    @property
    def findings(self):
        return self.window.clip.findings

    @property
    def results(self):
        """The text of every label that the Results panel shows."""
        return [label.text() for label in self.window.results.findChildren(QLabel) if label.isVisible()]

    def analyse(self):
        """Presses Analyse whole clip, and waits for the panel to say that all was checked."""
        self.until(self.window.results.analyse.isEnabled)
        self.click(self.window.results.analyse)
        self.until(lambda: f"checked all {FRAMES} frames" in self.results and self.window.results.analyse.isVisible())

    def table(self):
        """The view and the rows of the one table in the Results panel."""
        views = [view for view in self.window.results.findChildren(QTableView) if view.isVisible()]
        if not views:
            return None, []
        model = views[0].model()
        cells = [
            [model.index(row, column).data() for column in range(model.columnCount())]
            for row in range(model.rowCount())
        ]
        return views[0], cells

    def show_scopes(self):
        tabs = self.window.result_tabs.tabBar()
        self.click(tabs, tabs.tabRect(1).center())
        self.until(lambda: self.picture.waveform is not None)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=30_000)

    def shows(self, number):
        """Waits for that frame, and checks by its pixels that it is the one."""
        self.until(lambda: self.frame == number)
        np.testing.assert_array_equal(self.picture.result.image, frame_image(number))

    def applied(self):
        self.until(lambda: self.picture.config == self.config)

    def keys(self, *keys):
        for key in keys:
            QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(key))

    def click(self, widget, at=None):
        QApplication.processEvents()
        assert widget.isVisible()
        assert widget.isEnabled()
        QTest.mouseClick(widget, LEFT, pos=at or QPoint(8, widget.height() // 2))

    def press(self, command):
        action = self.window.commands[command]
        self.until(action.isEnabled)
        self.click(next(b for b in self.window.findChildren(QToolButton) if b.defaultAction() is action))

    def pick(self, menu, action):
        """Clicks an entry of a menu."""
        menu.popup(self.window.mapToGlobal(QPoint(0, 0)))
        self.click(menu, menu.actionGeometry(action).center())

    def type(self, box, text):
        box.setFocus()
        box.selectAll()
        QTest.keyClick(box, Qt.Key.Key_Delete)
        QTest.keyClicks(box, text)
        QTest.keyClick(box, Qt.Key.Key_Return)

    def choose(self, box, text):
        box.setFocus()
        steps = box.findText(text) - box.currentIndex()
        for _ in range(abs(steps)):
            QTest.keyClick(box, Qt.Key.Key_Down if steps > 0 else Qt.Key.Key_Up)
        assert box.currentText() == text
        self.window.video.setFocus()

    def field(self, table, key):
        return self.window.job_panel.settings.sections[table].fields[key]

    def at(self, x, y):
        """Where a point of the frame is in the video widget."""
        return QPoint(*np.round(self.window.video.transform.to_widget([x, y])).astype(int).tolist())

    def drag(self, start, end, widget=None):
        widget = widget or self.window.video
        QTest.mousePress(widget, LEFT, pos=start)
        QTest.mouseMove(widget, (start + end) / 2)
        QTest.mouseMove(widget, end)
        QTest.mouseRelease(widget, LEFT, pos=end)

    def answer_dialog(self, text, closes=False):
        self.until(QApplication.activeModalWidget)
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, QFileDialog):
            box = dialog.findChild(QLineEdit, "fileNameEdit")
            box.setText(str(text))  # typing would open a list of completions, which takes the Enter key
            QTest.keyClick(box, Qt.Key.Key_Return)
        else:
            self.type(dialog.findChild(QLineEdit), str(text))
        self.until(lambda: QApplication.activeModalWidget() is None)
        if not closes:
            self.activate()

    def painted(self, colour):
        """How many pixels of the video widget have this colour."""
        image = self.window.video.grab().toImage()
        pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8).reshape(-1, 4)
        return int((pixels[:, 2::-1] == colour).all(1).sum())
