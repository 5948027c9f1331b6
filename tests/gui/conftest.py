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
def start(qtbot, qapp, tmp_path, monkeypatch):
    """Opens a window on the reference device. Its memory and whatever it writes stay in the test's folder."""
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
