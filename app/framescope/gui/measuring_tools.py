"""The tools that measure on the picture: how tall the people are, the boxes to train from, and the profile's line."""

from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from framescope.base.shapes import Polyline
from framescope.config.tables import Tables
from framescope.errors import SettingsError
from framescope.gui import edits
from framescope.gui.video.drawing import box_of

if TYPE_CHECKING:
    from framescope.gui.window import Window

_MARGIN = 1.2  # people differ, and so does their distance from the camera
_LEAST_HEIGHT = 8  # pixels; a shorter drag is a slip
_PROFILE_COLOUR = (255, 255, 255)


class MeasuringTools:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self._heights: list[float] = []  # since the tool was picked up
        window.editor.tool_changed.connect(self._pick_up)
        window.editor.measured.connect(self._take)

    def show_marks(self) -> None:
        profile, picture = self._window.scopes.profile, self._window.video.picture
        lines = [profile.ends(picture)] if picture and profile.isVisible() else []
        self._window.video.show_shapes(
            "profile", [Polyline("", _PROFILE_COLOUR, ends, label="profile") for ends in lines]
        )
        examples = self._window.job_panel.training.shapes(picture.result.frame) if picture else []
        self._window.video.show_shapes("examples", examples)

    def _pick_up(self, tool: str) -> None:
        self._heights = []
        if tool in ("height", "example") and self._window.player.desired.playing:
            self._window.toggle_play()  # nobody can drag over what moves

    def _take(self, tool: str, points: NDArray[Any]) -> None:
        if tool == "height":
            self._take_height(abs(float(points[1, 1] - points[0, 1])))
        elif tool == "example" and (picture := self._window.video.picture):
            self._window.job_panel.training.take_box(picture.result, box_of(points))
        elif tool == "profile":
            self._take_profile(points)

    def _take_height(self, height: float) -> None:
        """Set the detectors' range of heights so that it covers everyone who was dragged over."""
        if height < _LEAST_HEIGHT:
            return
        self._heights.append(height)
        least, greatest = round(min(self._heights) / _MARGIN), round(max(self._heights) * _MARGIN)

        def change(tables: Tables) -> None:
            if not (detectors := edits.detectors_with_height(tables)):
                raise SettingsError("no detector runs that has a height; choose the job Count people first")
            for name in detectors:
                tables[name]["height"] = [least, greatest]

        if self._window.document.edit(change):
            note = f"That is {height:.0f} pixels. Looking for people from {least} to {greatest} pixels tall"
            self._window.banner.post("note", note)

    def _take_profile(self, ends: NDArray[Any]) -> None:
        """A click without a drag goes back to the middle row."""
        scopes = self._window.scopes
        scopes.profile.line = ends if (ends[0] != ends[1]).any() else None
        scopes.profile.update()
        scopes.profile_on.setChecked(True)
        self._window.result_tabs.setCurrentWidget(scopes)
        self._window.editor.choose("select")
