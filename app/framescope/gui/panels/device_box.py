"""The tool bar's choice of OpenCL device."""

from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QComboBox, QWidget

from framescope.gui.engine.tasks import BackgroundTask
from framescope.gui.qt import Signal, present
from framescope.gui.widgets import tip
from framescope.opencl.devices import survey


class DeviceBox(QComboBox):
    """Lists the devices. It looks only when it is first opened, since each one is tested in a process of its own."""

    chosen = Signal(object)
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._surveyed = False
        self._survey = BackgroundTask(self, self._show_devices, self.failed.emit)
        self.setAccessibleName("Device")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(14)
        self.addItem("auto", "auto")
        self.addItem("reference (NumPy, slow)", "reference")
        self.activated.connect(lambda index: self.chosen.emit(self.itemData(index)))

    def show_choice(self, choice: object) -> None:
        if self.findData(choice) < 0:
            self.addItem(str(getattr(choice, "name", choice)), choice)
        self.setCurrentIndex(self.findData(choice))

    def showPopup(self) -> None:
        if not self._surveyed:
            self._surveyed = True
            self._survey.start(survey)
        view = present(self.view())
        view.setMinimumWidth(view.sizeHintForColumn(0) + 24)
        super().showPopup()

    def _show_devices(self, devices: list[Any]) -> None:
        model: Any = self.model()
        for place, device in enumerate(devices, 1):
            self.insertItem(place, f"{device.index}: {device.name}", str(device.index))
            self.setItemData(place, tip(device.verdict), Qt.ItemDataRole.ToolTipRole)
            model.item(place).setEnabled(device.usable)
        view: QWidget = present(self.view())
        if view.isVisible():
            self.hidePopup()
            self.showPopup()
