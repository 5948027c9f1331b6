from framescope.gui.engine.recordings import WindowRecording
from framescope.gui.state_words import recording_badge
from framescope.recording.options import RecordOptions


def test_a_recording_says_what_it_keeps_only_once_that_is_settled(tmp_path):
    unsettled, _ = recording_badge(WindowRecording(tmp_path, RecordOptions()))
    chosen, _ = recording_badge(WindowRecording(tmp_path, RecordOptions(keep="none")))
    assert unsettled == "● REC 0:00  ·  0.0 MB"
    assert chosen == f"{unsettled}  ·  results only"
