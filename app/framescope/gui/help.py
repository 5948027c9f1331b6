"""The Help menu's pages. They are made from the jobs and the commands themselves, so they cannot go out of date."""

from collections.abc import Iterable
from html import escape

from PyQt6.QtCore import QT_VERSION_STR
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QTextBrowser, QWidget

from framescope import __version__
from framescope.gui import dialogs
from framescope.gui.jobs import jobs


def show_jobs(window: QWidget) -> None:
    sections = [f"<h3>{escape(job.title)}</h3><p>{escape(job.summary)} {escape(job.steps)}</p>" for job in jobs()]
    start = "<p>Choose a job, and open a video, a folder of images, a camera or a stream.</p>"
    end = (
        "<h3>The answer</h3><p>The Results panel says how many frames were checked. "
        "A click on a row goes to its frame. "
        "<b>Export CSV</b> and <b>Report</b> save the answer, and analyse the whole clip first if that is needed.</p>"
    )
    _show_page(window, "The jobs", start + "".join(sections) + end)


def show_keys(window: QWidget, actions: Iterable[QAction]) -> None:
    rows = [
        f"<tr><td><b>{escape(action.shortcut().toString(QKeySequence.SequenceFormat.NativeText))}</b></td>"
        f"<td>{escape(action.text().replace('&', ''))}</td></tr>"
        for action in actions
        if not action.shortcut().isEmpty()
    ]
    mouse = "<p>On the picture, the wheel zooms, a drag pans, and a double click fits it to the window.</p>"
    _show_page(window, "Keys and mouse", f"{mouse}<table cellpadding=3>{''.join(rows)}</table>")


def show_about(window: QWidget) -> None:
    text = f"<h2>framescope {escape(__version__)}</h2><p>An oscilloscope for video.</p><p>Qt {QT_VERSION_STR}</p>"
    _show_page(window, "About framescope", text, height=180)


def _show_page(window: QWidget, title: str, page: str, height: int = 560) -> None:
    browser = QTextBrowser()
    browser.setHtml(page)
    dialogs.show_beside(window, title, browser, 520, height)
