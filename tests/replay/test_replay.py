import dataclasses
import shutil

import cv2
import numpy as np
import pytest
from numpy.typing import NDArray

from framescope import Config, Recording
from framescope.base.fields import array, scalar
from framescope.base.settings import FunctionSettings
from framescope.errors import RecordingError, SettingsError
from framescope.export.json_batches import json_lines
from framescope.export.jsonl import json_line
from framescope.functions import registry
from framescope.functions.base import Function
from framescope.recording.reanalyse import reanalyse
from framescope.replay.diff import diff_recordings
from framescope.replay.run import replay_recording
from framescope.testing import assert_replays
from tests.recording.making import LIGHT, VERSION_1, contents, edit_manifest, noise, plain, record, recorded, write_clip


def setting(*assignments):
    return lambda config: Config.combine(base=config, assignments=assignments)


def test_the_first_version_of_the_format_still_replays(device):
    recording = Recording.open(VERSION_1)
    assert {"histogram", "minmax", "sobel", "fast", "hog", "measures", "spot", "track", "rules"} == set(
        recording[0].parts
    )
    assert [result.settings_id for result in recording] == [0, 0, 0, 1, 1, 1]
    assert all(result.hog.count and result.fast.count and result.spot.found for result in recording)
    before = contents(VERSION_1)
    assert_replays(VERSION_1, device)
    assert contents(VERSION_1) == before


def test_the_first_version_replays_on_the_reference_and_gives_its_tables():
    assert_replays(VERSION_1, "reference")
    recording = Recording.open(VERSION_1)
    assert all(recording.table(name).num_rows for name in ("tracks", "crossings", "visits", "events"))


def test_the_first_version_s_spot_is_excused_only_under_its_own_settings():
    recording = Recording.open(VERSION_1)
    assert "an earlier method: differences in spot;" in "".join(replay_recording(recording, "reference").notes)
    changed = replay_recording(recording, "reference", change=setting("spot.min_snr=1e6"))
    assert [(difference.subject, difference.cause) for difference in changed.differences] == [("spot", "setting")]


def test_a_changed_setting_is_named_with_its_effect(tmp_path):
    recording = recorded(tmp_path / "run", noise(6), changes={2: LIGHT | {"fast": {"threshold": 60}}})
    assert replay_recording(recording, "reference").lines() == ["equal: 6 frames"]
    old, new = (
        {tuple(corner[:2]) for corner in result.fast.corners.tolist()}
        for result in (recording[2], record(tmp_path / "plain", noise(6))[2])
    )
    assert replay_recording(recording, "reference", change=setting("fast.threshold=20")).lines() == [
        f"fast.threshold 60 → 20: 4 of 6 frames differ, first at 2: {len(old)} → {len(new)} corners "
        f"({len(old - new)} lost, {len(new - old)} new)",
        "different from frame 2; cause: setting",
    ]
    assert replay_recording(recording, "reference", change=setting("fast.capacity=9999")).lines() == [
        "note: fast.capacity 100000 → 9999 changes no result",
        "equal: 6 frames",
    ]
    with pytest.raises(SettingsError, match=r"source\.levels cannot change"):
        replay_recording(recording, "reference", change=setting("source.levels=stored"))


def test_part_of_a_recording_can_be_replayed(tmp_path):
    recording = recorded(tmp_path / "run", noise(6))
    verdict = replay_recording(recording, "reference", only=["measures"], frames=(2, 5))
    assert (verdict.equal, verdict.frames, list(verdict.subjects)) == (True, 3, ["frames", "measures"])
    with pytest.raises(RecordingError, match="nothing to replay"):
        replay_recording(recording, "reference", frames=(6, None))


def test_a_depth_changed_midway_replays(tmp_path):
    images = [image >> 8 for image in noise(8, dtype=np.uint16)]
    depths = {frame: {"minmax": {}, "source": {"bits": bits}} for frame, bits in ((2, 16), (4, 8), (6, 10))}
    recording = recorded(tmp_path / "run", images, {"minmax": {}, "source": {"bits": 12}}, depths)
    assert [result.bits for result in recording] == [12, 12, 16, 16, 8, 8, 10, 10]
    assert_replays(recording, "reference")


def test_a_changed_or_shortened_source_is_the_cause(tmp_path):
    images = noise(5)
    recording = recorded(tmp_path / "run", write_clip(tmp_path / "clip.mkv", images))
    assert_replays(recording, "reference")
    write_clip(tmp_path / "clip.mkv", [*images[:3], images[3] // 2, images[4]])
    verdict = replay_recording(recording, "reference")
    assert {(difference.cause, difference.first_frame) for difference in verdict.differences} == {("input", 3)}
    with pytest.raises(AssertionError, match="fast, input changed: 1 of 5 frames differ, first at 3"):
        assert_replays(recording, "reference")
    with pytest.raises(RecordingError, match="frame 3 is not the one analysed"):
        recording.image(3)
    write_clip(tmp_path / "clip.mkv", images[:4])
    with pytest.raises(AssertionError, match="first at 4: frames 0 to 4 → frames 0 to 3"):
        assert_replays(recording, "reference")


def test_the_source_is_found_when_either_has_moved(tmp_path):
    stills = tmp_path / "project" / "stills"
    stills.mkdir(parents=True)
    for number, image in enumerate(noise(4)):
        cv2.imwrite(str(stills / f"{number:02d}.png"), image)
    record(tmp_path / "project" / "run", stills / "%02d.png", run={"fps": 3, "frames": (1, 3)})
    assert_replays(shutil.copytree(tmp_path / "project" / "run", tmp_path / "copy"), "reference")
    shutil.move(tmp_path / "project", tmp_path / "moved")
    assert_replays(tmp_path / "moved" / "run", "reference")
    with pytest.raises(RecordingError, match="put it back"):
        assert_replays(tmp_path / "copy", "reference")
    assert replay_recording(Recording.open(tmp_path / "copy"), "reference", moved_to=tmp_path / "moved/stills").equal


@pytest.mark.parametrize(
    ("edit", "cause", "words"),
    [
        (lambda manifest: manifest.update(device="Other"), "device", "device Other → reference"),
        (lambda manifest: manifest["versions"].update(framescope="0.0.1"), "version", "version of framescope 0.0.1 → "),
        (lambda manifest: None, "unknown", "nothing on record changed"),
    ],
)
def test_with_equal_input_and_settings_the_device_or_version_is_the_cause(tmp_path, edit, cause, words):
    record(tmp_path / "run", noise(2), {"fast": {"threshold": 90}})
    edit_manifest(tmp_path / "run", lambda manifest: manifest["settings"][0]["tables"]["fast"].update(threshold=20))
    edit_manifest(tmp_path / "run", edit)
    [difference] = replay_recording(Recording.open(tmp_path / "run"), "reference").differences
    assert difference.cause == cause
    assert words in difference.reason


def test_diff_notices_other_functions_frames_and_times(tmp_path):
    base = recorded(tmp_path / "base", noise(4), {"fast": {}})

    def against(name, *arguments, **options):
        return diff_recordings(base, recorded(tmp_path / name, *arguments, **options)).lines()[0]

    assert against("same", noise(4), {"fast": {}}) == "equal: 4 frames"
    assert against("more", noise(4), {"fast": {}, "sobel": {}}).startswith("sobel.enabled false → true: 4 of 4")
    assert against("short", noise(4), {"fast": {}}, skip=1).endswith("first at 0: frames 0 to 3 → frames 1 to 3")
    assert against("slow", noise(4), {"fast": {}}, run={"fps": 5}).endswith("first at 1: time 0.040000 → 0.200000 s")


def test_other_lines_and_rules_need_no_pixels_and_still_replay(tmp_path, monkeypatch):
    old = Recording.open(VERSION_1)
    with monkeypatch.context() as patch:
        patch.setattr("framescope.recording.format.frames.KeptReader.read", None)
        analyser = reanalyse(old, tmp_path / "new", setting("line=[{name='far', points=[[0,0],[0,9]]}]", "rule=[]"))
    new = Recording.open(tmp_path / "new")
    assert analyser.crossings == new.table("crossings").to_pylist() == []
    assert new.table("detections") == old.table("detections")
    assert {difference.subject for difference in diff_recordings(old, new).differences} == {
        "crossings",
        "rules",
        "events",
    }
    assert "line[gate] removed, line[far] added" in "".join(diff_recordings(old, new).lines())
    assert_replays(new, "reference")
    with pytest.raises(RecordingError, match="part of the recording that would be replaced"):
        reanalyse(new, new.folder, setting(), force=True)


@dataclasses.dataclass(frozen=True, eq=False, slots=True)
class RowsResult:
    top: float = scalar(float, "An int, where a float is declared.")
    sums: NDArray[np.float32] = array(np.float32, "With a missing one.", ("y", "sum"), table="rows", whole=("y",))


class RowsSettings(FunctionSettings):
    gain: int = 1


class Rows(Function):
    name, Settings, Result = "rows", RowsSettings, RowsResult

    @staticmethod
    def reference(settings, frame, previous):
        sums = np.array([[0, int(frame.image[0].sum()) * settings.gain], [1, np.nan]], np.float32)
        return RowsResult(int(frame.image.max()), sums)


def test_a_function_from_another_package_is_stored_exported_and_compared(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("framescope.functions._BUILT_IN", (*registry().values(), Rows))
        registry.cache_clear()
        try:
            results = record(tmp_path / "run", [np.full((2, 3), 7, np.uint8)], {"rows": {}})
            recording = Recording.open(tmp_path / "run")
            assert json_line(recording[0]) == json_line(results[0])
            assert json_lines(*next(recording.batches())) == json_line(results[0])
            assert json_line(results[0]).endswith(b'"rows":{"top":7.0,"sums":[[0,21.0],[1,null]]}}\n')
            assert recording.table("rows").to_pylist()[0] == {"frame": 0, "y": 0, "sum": 21}
            assert recording.table()["rows.top"].to_pylist() == [7]
            assert_replays(recording, "reference")
            assert (
                "rows.gain 1 → 2" in replay_recording(recording, "reference", change=setting("rows.gain=2")).lines()[0]
            )
        finally:
            registry.cache_clear()
    with pytest.raises(RecordingError, match="from another package, install it"):
        Recording.open(tmp_path / "run")


def test_a_recording_made_on_a_device_replays_on_the_reference(tmp_path, device):
    images = [Recording.open(VERSION_1).image(frame) for frame in (0, 5)]
    results = record(tmp_path / "run", images, LIGHT | {"hog": {"threshold": -1.0}, "track": {}}, device=device)
    assert plain(Recording.open(tmp_path / "run")) == plain(results)
    assert_replays(tmp_path / "run", "reference")
