"""Colours and icons, in light and dark."""

import functools
from pathlib import Path

from PyQt6.QtCore import QByteArray, QObject, Qt
from PyQt6.QtGui import QAction, QColor, QGuiApplication, QIcon, QImage, QPainter, QPalette, QPixmap
from PyQt6.QtSvg import QSvgRenderer
from PyQt6.QtWidgets import QApplication

THEMES = ("system", "light", "dark")
ACCENT = QColor("#2f86d6")
ALERT = QColor("#e5484d")
CAUTION = QColor("#d9930d")
PASS = QColor("#30a46c")
# The surround of the video is the same in both themes, so that the picture's greys look the same.
SURROUND = QColor("#101214")

_Role = QPalette.ColorRole
_COLOURS = {  # light, dark
    (_Role.Window,): ("#f1f2f4", "#24272b"),
    (_Role.Base, _Role.ToolTipBase): ("#ffffff", "#191b1e"),
    (_Role.Button, _Role.AlternateBase): ("#f8f9fa", "#32363c"),
    (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText): ("#1f2328", "#dfe2e6"),
    (_Role.PlaceholderText,): ("#656c76", "#949ba5"),
    (_Role.Mid,): ("#d3d7dc", "#3c4148"),
    (_Role.Highlight, _Role.Accent, _Role.Link): (ACCENT.name(), ACCENT.name()),
    (_Role.HighlightedText,): ("#ffffff", "#ffffff"),
}

# Fusion derives a box's outline from the window's colour, which leaves an empty one invisible in the dark.
_STYLE_SHEET = """
QToolBar { border: none; border-bottom: 1px solid palette(mid); spacing: 3px; padding: 3px 6px; }
QToolButton { border: 1px solid transparent; border-radius: 4px; padding: 2px; }
QToolButton:hover, QToolButton:pressed { background: palette(mid); }
QToolButton:focus { border-color: palette(highlight); }
QToolButton:checked { background: rgba(47, 134, 214, 70); }
QToolBar QToolButton { padding: 3px 4px; }
QToolButton::menu-indicator { image: none; }
QStatusBar { border-top: 1px solid palette(mid); }
QStatusBar::item { border: none; }
QSplitter::handle { background: palette(mid); }
QSplitter::handle:horizontal { width: 1px; }
QSplitter::handle:vertical { height: 1px; }
QPushButton#primary {
    background: #2374c4; color: white; border: 1px solid transparent; border-radius: 4px; padding: 6px;
    font-weight: bold;
}
QPushButton#primary:hover, QPushButton#primary:focus { background: #1b62a8; }
QPushButton#primary:disabled { background: palette(mid); color: palette(placeholder-text); }
QPushButton#card { background: palette(base); border: 1px solid palette(mid); border-radius: 6px; }
QPushButton#card:hover, QPushButton#card:focus { border-color: palette(highlight); }
QPushButton#card:checked { background: rgba(47, 134, 214, 45); border: 2px solid palette(highlight); }
QCheckBox::indicator {
    width: 12px; height: 12px; border: 1px solid palette(placeholder-text); border-radius: 2px;
    background: palette(base);
}
QCheckBox::indicator:checked { border-color: palette(highlight); background: palette(highlight); image: url("TICK"); }
QCheckBox::indicator:disabled { border-color: palette(mid); background: palette(mid); }
""".replace("TICK", Path(__file__).with_name("tick.svg").as_posix())

# On a 24×24 grid. `F` stands for a solid fill.
_ICONS = {
    "open": '<path d="M3 6h6l2 2.5h10V19H3z"/>',
    "save": '<path d="M4 4h13l3 3v13H4zM8 4v5h7V4M8 20v-7h8v7"/>',
    "play": '<path F d="M8 5l11 7-11 7z"/>',
    "pause": '<path F d="M7 5h3v14H7zM14 5h3v14h-3z"/>',
    "back": '<path F d="M18 7l-8 5 8 5zM6.5 7v10"/>',
    "forward": '<path F d="M6 7l8 5-8 5zM17.5 7v10"/>',
    "previous_event": '<path d="M8 8l-4 4 4 4"/><path F d="M16 8l4 4-4 4-4-4z"/>',
    "next_event": '<path d="M16 8l4 4-4 4"/><path F d="M8 8l4 4-4 4-4-4z"/>',
    "loop": '<path d="M4 12V8h15l-3-3M20 12v4H5l3 3"/>',
    "full_speed": '<path d="M4 7l7 5-7 5zM13 7l7 5-7 5z"/>',
    "record": f'<circle cx="12" cy="12" r="6" fill="{ALERT.name()}" stroke="none"/>',
    "snapshot": '<path d="M3 8h4l2-3h6l2 3h4v11H3z"/><circle cx="12" cy="13" r="3"/>',
    "select": '<path d="M6 4l12 9-6 1-3 6z"/>',
    "region": '<path d="M4 9V6h4M16 6h4v3M20 15v3h-4M8 18H4v-3"/>',
    "line": '<path d="M6 18L18 6"/><circle F cx="6" cy="18" r="1.5"/><circle F cx="18" cy="6" r="1.5"/>',
    "zone": '<path d="M4 10l8-6 8 5-3 11H7z"/>',
    "fit": '<path d="M4 10V4h6M4 4l6 6M20 14v6h-6M20 20l-6-6"/>',
    "reset": '<path d="M5 5v5h5M5.5 10a7 7 0 1 1 0 5"/>',
    "height": '<path d="M12 4v16M7 4h10M7 20h10"/>',
    "example": '<path d="M4 6h16v12H4zM12 9v6M9 12h6"/>',
    "profile": '<path d="M3 17c5 0 5-11 9-11s4 11 9 11"/>',
    "edit": '<path d="M5 19l1-4L16 5l3 3L9 18z"/>',
    "go": '<path d="M5 12h13M13 7l5 5-5 5"/>',
    "add": '<path d="M12 6v12M6 12h12"/>',
    "close": '<path d="M7 7l10 10M17 7L7 17"/>',
}
_ICON_SIZES = (16, 20, 40)


def apply_theme(window: QObject, theme: str) -> None:
    """Set the application's colours, and tint the icons of the window's actions to match."""
    hints = QGuiApplication.styleHints()
    system_is_dark = hints is not None and hints.colorScheme() == Qt.ColorScheme.Dark
    dark = theme == "dark" or (theme == "system" and system_is_dark)
    colours = {role: QColor(pair[1] if dark else pair[0]) for roles, pair in _COLOURS.items() for role in roles}
    palette = QPalette(colours[_Role.Window])  # from which Qt derives the roles that are not set
    for role, colour in colours.items():
        palette.setColor(role, colour)
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor("#6b727b" if dark else "#a0a6ad"))
    QApplication.setPalette(palette)
    window.setProperty("styleSheet", _STYLE_SHEET)  # again, since a sheet reads the palette only when it is set
    for action in window.findChildren(QAction):
        if name := action.property("icon_name"):
            set_icon(action, name)


def set_icon(action: QAction, name: str) -> None:
    palette, groups = QApplication.palette(), QPalette.ColorGroup
    ink, disabled_ink = (palette.color(group, _Role.ButtonText).name() for group in (groups.Active, groups.Disabled))
    action.setProperty("icon_name", name)
    icon = QIcon()
    for mode, colour in ((QIcon.Mode.Normal, ink), (QIcon.Mode.Disabled, disabled_ink)):
        for image in _icon_images(name, colour, disabled=mode is QIcon.Mode.Disabled):
            icon.addPixmap(QPixmap.fromImage(image), mode)
    action.setIcon(icon)


@functools.cache
def _icon_images(name: str, ink: str, disabled: bool) -> list[QImage]:
    body = _ICONS[name].replace(" F ", f' fill="{ink}" ')
    if disabled:
        body = body.replace(ALERT.name(), ink)
    style = f'fill="none" stroke="{ink}" stroke-width="1.6" stroke-linejoin="round" stroke-linecap="round"'
    renderer = QSvgRenderer(QByteArray(f'<svg viewBox="0 0 24 24"><g {style}>{body}</g></svg>'.encode()))
    images = [QImage(size, size, QImage.Format.Format_ARGB32_Premultiplied) for size in _ICON_SIZES]
    for image in images:
        image.fill(Qt.GlobalColor.transparent)
        with QPainter(image) as painter:
            renderer.render(painter)
    return images


def is_dark(palette: QPalette) -> bool:
    return palette.base().color().lightness() < 128


def faded(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)
