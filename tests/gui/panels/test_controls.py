"""The generated controls, and the settings file that they save."""

import itertools

import pytest
from PyQt6.QtCore import QPoint

import framescope as fs
from framescope.config.files import preset_names
from framescope.config.model import Config
from tests.gui.driver import FakeCamera, frame_image


def test_a_control_shows_its_help_and_default(start):
    tool_tip = start().field("fast", "threshold").toolTip()
    assert "Nine neighbours" in tool_tip
    assert "Default: 20" in tool_tip


def test_an_instance_is_added_renamed_measured_saved_and_deleted(start, clip, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text("[measures]  # the middle\n")
    user = start(clip, file=path)
    controls = user.window.job_panel.settings
    user.click(controls.sections["measures"].add_button)
    user.click(controls.sections["measures2"].draw_button)
    user.drag(user.at(-0.5, -0.5), user.at(19.5, 9.5))
    user.click(user.window.job_panel.add_rule)
    user.choose(controls.entries["rule", 0].fields["measure"].box, "measures2.mean")
    user.type(controls.sections["measures2"].name.box, "Top left")
    user.applied()
    assert user.picture.result.top_left.mean == pytest.approx(frame_image(0)[:10, :20].mean())
    assert user.config.rules[0].measure == "top_left.mean"
    assert user.window.plots.plots[0].choice.findText("top_left.mean") >= 0
    user.keys("Ctrl+S")
    assert Config.load(path) == user.config

    user.click(controls.sections["top_left"].button)
    assert "delete that rule first" in user.message
    user.click(controls.entries["rule", 0].button)
    user.click(controls.sections["top_left"].button)
    user.keys("Ctrl+S")
    assert path.read_text() == "[measures]  # the middle\n"


def test_a_second_detector_leaves_the_tracker_with_the_first(start):
    user = start(tables={"hog": {}, "track": {}})
    user.click(user.window.job_panel.settings.sections["hog"].add_button)
    assert (list(user.config.functions), user.config.track.source) == (["hog", "hog2"], "hog")


@pytest.mark.parametrize("frame", [0, 39], ids=["paused", "after-the-end"])
def test_a_change_shows_at_once_on_a_still_frame_and_resets(start, clip, frame):
    user = start(clip)
    if frame:
        user.keys("Ctrl+F", "Space")
        user.until(lambda: user.frame == frame and not user.window.player.desired.playing)
    for threshold in (60, 20):
        if threshold == 60:
            user.type(user.field("fast", "threshold").box, "60")
        else:
            user.click(user.window.job_panel.settings.sections["fast"].button)
        user.applied()
        wanted = fs.fast_corners(frame_image(frame), threshold=threshold, device="reference")
        assert (user.frame, user.picture.result.fast.count) == (frame, wanted.count)


def test_dragging_a_slider_is_one_step_of_undo_each_time(start):
    user = start()
    slider, seen = user.field("fast", "threshold").slider, [20]
    for share in (0.5, 0.9):
        handle = 7 + round((slider.width() - 14) * (slider.value() - 1) / 254)
        user.drag(QPoint(handle, 8), QPoint(round(slider.width() * share), 8), slider)
        seen.append(user.config.fast.threshold)
    assert seen == sorted(set(seen))
    for threshold in seen[1::-1]:
        user.keys("Ctrl+Z")
        assert user.config.fast.threshold == slider.value() == threshold
    user.keys("Ctrl+Y")
    assert user.config.fast.threshold == seen[1]


def test_a_function_keeps_its_values_while_it_is_off(start, clip):
    user = start(clip)
    user.type(user.field("fast", "grid").box, "3, 2")
    user.choose(user.field("fast", "ties").box, "openvx")
    user.click(user.window.job_panel.settings.sections["fast"].switch)
    user.until(lambda: user.picture.result.fast is None)
    user.click(user.window.job_panel.settings.sections["fast"].switch)
    assert (user.config.fast.grid, user.config.fast.ties) == ((3, 2), "openvx")


@pytest.mark.parametrize(
    ("table", "key", "text", "reason"),
    [
        ("fast", "region", "90, 0, 50, 50", "outside the 96×64 frame"),
        ("histogram", "bins", "1000", "exceeds the range"),
        ("source", "bits", "12", "only 8 bits"),
        ("fast", "grid", "three", "fast.grid"),
    ],
)
def test_a_setting_that_fails_is_a_message_and_the_video_goes_on(start, table, key, text, reason):
    camera = FakeCamera()
    user = start(camera, paused=False)
    good, shown = user.config, user.field(table, key).box.text()
    user.type(user.field(table, key).box, text)
    user.until(lambda: reason in user.message)
    frame = user.frame
    user.until(lambda: user.frame > frame + 2)
    assert (user.config, user.field(table, key).box.text(), camera.opened) == (good, shown, 1)


def test_settings_that_fail_from_the_start_can_be_mended(start, clip):
    user = start(tables={"fast": {"region": [0, 0, 500, 500]}})
    user.window.files.open_name(str(clip))
    user.until(lambda: "outside" in user.message)
    user.type(user.field("fast", "region").box, "")
    user.until(lambda: user.picture)
    assert user.message == ""


@pytest.mark.filterwarnings("ignore:fast.capacity")
def test_a_full_list_shows_in_the_status_bar(start, clip):
    user = start(clip)
    user.type(user.field("fast", "capacity").box, "5")
    user.until(lambda: "fast.capacity lists 5 of" in user.window.status.capacity.text())
    assert "fast" in user.window.status.steps.text()


def test_each_preset_is_one_click_and_keeps_the_source_settings(start):
    user = start(tables={"source": {"levels": "stored"}})
    for name in preset_names():
        [job] = [job for job in user.window.welcome.cards if job.preset == name]
        user.click(user.window.welcome.cards[job])
        assert user.config == Config.combine(preset=name, assignments=["source.levels=stored"])
        assert [key for key, action in user.window.commands.jobs.items() if action.isChecked()] == [job]
    user.keys("Ctrl+Z")
    assert user.window.document.job.preset == preset_names()[-2]


def test_numbers_are_read_as_typed_or_refused_aloud(start):
    user = start(tables={"hog": {}, "fast": {}})
    user.type(user.field("hog", "threshold").box, "0,5")
    user.type(user.field("fast", "region").box, "10 10 100 100")
    assert (user.config.hog.threshold, user.config.fast.region) == (0.5, (10, 10, 100, 100))
    for text, reason in (("999", "255"), ("2,5", "not a whole number")):
        user.type(user.field("fast", "threshold").box, text)
        assert (user.config.fast.threshold, user.field("fast", "threshold").box.text()) == (20, "20")
        assert reason in user.message


def test_another_job_keeps_what_was_drawn_and_set(start, clip, tmp_path, walker):
    path = tmp_path / "mine.toml"
    path.write_text("[hog]\nthreshold = 0.25\n[track]\n")
    user = start(clip, file=path)
    user.click(user.window.job_panel.tools["line"])
    user.drag(user.at(50, 5), user.at(50, 60))
    user.choose(user.window.job_panel.choice.box, "Focus")
    assert "line line1" in user.message
    user.keys("Ctrl+S")
    saved = Config.load(path)
    assert (list(saved.functions), len(saved.lines), saved.hog.threshold, saved.rules) == (
        ["hog", "measures"],
        1,
        0.25,
        (),
    )


def test_heights_are_set_by_dragging_over_people(start, clip, walker):
    user = start(clip, {"hog": {}, "track": {}}, advanced=False)
    user.click(user.window.job_panel.tools["height"])
    user.drag(user.at(20, 10), user.at(21, 34))
    user.drag(user.at(60, 55), user.at(60, 5))
    assert user.config.hog.height == (20, 60)
    assert user.window.job_panel.main.fields["hog.height"].box.text() == "20, 60"


def test_boxes_from_a_file_take_the_detectors_place_and_are_saved_as_they_run(start, clip, tmp_path, walker):
    (tmp_path / "det.txt").write_text("1,-1,11,11,20,40,0.7\n")
    user = start(clip, {"hog": {}, "track": {}})
    sections = user.window.job_panel.settings.sections
    user.click(sections["detections"].file_button)
    user.answer_dialog(tmp_path / "det.txt")
    user.click(sections["detections"].switch)
    user.click(sections["hog"].switch)
    user.applied()
    assert user.picture.result.detections.count == 1
    assert user.field("track", "min_frames").box.text() == "1"
    user.type(user.field("track", "min_frames").box, "4")
    user.keys("Ctrl+S")
    user.answer_dialog("boxes.toml")
    assert Config.load(tmp_path / "boxes.toml").track == user.config.track


def test_stacked_plots_line_up_and_show_different_measures(start, clip):
    user = start(clip)
    plots = user.window.plots
    user.click(plots.add_button)
    user.click(plots.add_button)
    user.choose(user.window.job_panel.choice.box, "Follow a spot")
    user.until(lambda: len({(plot.graph.x(), plot.area().left(), plot.area().width()) for plot in plots.plots}) == 1)
    assert len({plot.choice.currentText() for plot in plots.plots}) == 3
    for plot in plots.plots:
        levels = plot.graph.getAxis("left").tickValues(0, 1, plot.area().height())
        ticks = sorted(value * plot.area().height() for _, values in levels for value in values)
        assert ticks
        assert all(above - below >= plot.fontMetrics().height() for below, above in itertools.pairwise(ticks))


def test_rules_are_added_changed_and_deleted(start):
    user = start()
    user.click(user.window.job_panel.add_rule)
    section = user.window.job_panel.settings.entries["rule", 0]
    user.choose(section.fields["measure"].box, "minmax.max")
    user.type(section.fields["above"].box, "250")
    assert [(rule.measure, rule.below, rule.above) for rule in user.config.rules] == [("minmax.max", None, 250)]
    user.click(section.button)
    assert user.config.rules == ()


def test_saving_keeps_comments_and_asks_for_a_name_only_once(start, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text("# The lab bench\n[fast]\nthreshold = 25  # dusty lens\n")
    user = start(file=path)
    user.type(user.field("fast", "threshold").box, "31")
    assert "mine.toml (changed)" in user.window.windowTitle()
    user.keys("Ctrl+S")
    assert path.read_text() == "# The lab bench\n[fast]\nthreshold = 31  # dusty lens\n"

    fresh = start()
    fresh.keys("Ctrl+S")
    fresh.answer_dialog("new")
    assert Config.load(tmp_path / "new.toml") == fresh.config
