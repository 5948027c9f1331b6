from PyQt6.QtWidgets import QLabel

from framescope.gui.widgets import KeyedColumn


def test_a_new_row_shows_at_once_and_an_old_one_is_kept(qtbot):
    column = KeyedColumn()
    qtbot.addWidget(column)
    ((_, first),) = column.show_only({"first": QLabel})
    shown = dict(column.show_only({"second": QLabel, "first": QLabel}))
    assert shown["first"] is first
    assert shown["second"].isVisible()
