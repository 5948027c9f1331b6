"""Choosing what a recording keeps."""

import pytest

import framescope as fs

DARK_RULE = {"minmax": {}, "rule": [{"name": "dark", "measure": "minmax.max", "below": 100}]}


def test_the_time_round_events_and_the_size_limit_reach_the_recording(start, clip, tmp_path):
    user = start(clip, DARK_RULE, advanced=False)
    menu = user.window.commands.recording
    for action, text, refusal in (
        (menu.around, "-1", "seconds from 0"),
        (menu.limit, "500", "10 kB or more"),
        (menu.limit, "1,500 GB", "such as 500 MB"),
    ):
        user.pick(menu, action)
        user.answer_dialog(text)
        assert refusal in user.message
    assert (menu.options.around, menu.options.max_size) == (2, None)
    for action, text in ((menu.around, "0,04"), (menu.limit, "1,5 GB")):
        user.pick(menu, action)
        user.answer_dialog(text)
    assert (menu.limit.text(), menu.keeps["events"].isChecked()) == ("Size limit: 1.5 GB…", True)
    user.press("full_speed")
    user.press("record")
    user.until(lambda: "Recorded" in user.message)
    [folder] = tmp_path.glob("recording-*")
    manifest = fs.Recording.open(folder).manifest
    assert (manifest.keep, manifest.around, manifest.max_size) == ("events", 0.04, 1_500_000_000)


@pytest.mark.parametrize(("keep", "words"), [(None, "results only"), ("all", "every frame")])
def test_the_badge_says_what_a_recording_of_a_file_keeps(start, clip, keep, words):
    user = start(clip, {"minmax": {}}, advanced=False)
    menu = user.window.commands.recording
    user.pick(menu, menu.keeps[keep])
    user.activate()
    user.keys("Ctrl+R", "Space", "Right")
    user.until(lambda: user.window.player.desired.record_to.frames)
    user.window.refresh()
    assert user.window.video.badges[0][0].endswith(words)
