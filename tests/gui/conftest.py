import pytest


@pytest.fixture(scope="session", autouse=True)
def _private_qt_settings(tmp_path_factory):
    """Qt's own file dialog keeps its state in the user's settings."""
    from PyQt6.QtCore import QSettings

    for format in (QSettings.Format.NativeFormat, QSettings.Format.IniFormat):
        QSettings.setPath(format, QSettings.Scope.UserScope, str(tmp_path_factory.mktemp("qt")))


@pytest.fixture
def clip(tmp_path):
    from tests.gui.driver import write_clip

    return write_clip(tmp_path / "clip.mkv")


@pytest.fixture
def walker(monkeypatch):
    """Makes the detector see one person, whose feet go from x = 10 by 2 pixels a frame, at y = 50."""
    import numpy as np

    from framescope.functions.hog.function import Hog, HogResult

    def detect(settings, frame, previous):
        box = np.array([[2.0 * frame.image[0, 0], 10, 20, 40, 2, 0]])
        return HogResult(1, box, box.astype(np.float32))

    monkeypatch.setattr(Hog, "reference", staticmethod(detect))


@pytest.fixture
def start(qtbot, qapp, tmp_path, monkeypatch):
    """Opens a window on the reference device. Its memory and whatever it writes stay in the test's folder."""
    from PyQt6.QtCore import QEvent

    from tests.gui.driver import Driver

    monkeypatch.chdir(tmp_path)
    qapp.setStyle("Fusion")
    drivers = []

    def start(*arguments, **options):
        drivers.append(Driver(qtbot, tmp_path, *arguments, **options))
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.close()
        driver.window.deleteLater()
    # Now, or each later window's change of palette would restyle all the windows before it.
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
