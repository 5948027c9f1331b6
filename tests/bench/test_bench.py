import json
from xml.etree import ElementTree

import pytest

import framescope as fs
from framescope.bench import compare, peer
from tests.capture import clips
from tests.functions.flow.scenes import scene
from tests.images import picture


@pytest.mark.peer
def test_the_command_reports_every_workload(framescope, tmp_path):
    done = framescope("bench", "--json", "--size", "200x150", "--seconds", 0.01, "--chart", "chart.svg")
    report = json.loads(done.stdout)
    assert [row["workload"] for row in report["rows"]] == list(compare.WORKLOADS)
    for row in report["rows"]:
        if peer.HAS_HOG or "hog" not in compare.WORKLOADS[row["workload"]]:
            assert row["ratio"] == row["opencv_ms"][row["ratio_path"]]["median"] / row["wall_ms"]["median"]
        else:
            assert (row["ratio"], row["notes"]) == (None, [peer.NO_HOG])
    assert "light four" in "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())


def test_a_file_s_jobs_stand_beside_their_limits_and_peers(framescope, tmp_path):
    clips.write(tmp_path / "a.mp4", count=12)
    done = framescope("bench", "a.mp4", "--file", "--json", "--seconds", 6, "--device", "reference")
    rows = {row["job"]: row for row in json.loads(done.stdout)["file_rows"]}
    assert [(row["frames"], row["decoder"]) for row in rows.values()] == [(12, "software")] * 7
    assert all(min(row["rate"], *row["limits"].values(), *row["peers"].values()) > 0 for row in rows.values())
    assert all(row["sustained"] > 6 / row["seconds"] for row in rows.values())
    assert list(rows["all five, --video"]["limits"]) == ["encoding alone"]
    assert list(rows["light four"]["peers"]) == ["an OpenCV script, CPU"]
    assert len(rows["--preset qc"]["peers"]) == 2
    assert "need a video file" in framescope("bench", "--file", status=2).stderr


@pytest.mark.parametrize("function", ["histogram", "minmax", "sobel", "fast"])
def test_no_ratio_when_the_two_sides_disagree(function, monkeypatch):
    honest = peer.Peer.__call__
    monkeypatch.setattr(peer.Peer, "__call__", lambda self, frame: honest(self, frame // 2))
    with fs.Pipeline(device="reference") as pipeline:
        row = compare.compare(pipeline, [picture(60, 50)], function, 0.001, umat=False)
    assert row.ratio is None
    assert row.notes == [f"no ratio against OpenCV's CPU path: its {function} gave other results"]


@pytest.mark.peer
@pytest.mark.skipif(not peer.HAS_HOG, reason=peer.NO_HOG)
@pytest.mark.parametrize("size", [(40, 200), (200, 60), (64, 128)])
def test_opencvs_hog_is_given_no_frame_smaller_than_its_window(framescope, size):
    done = framescope("bench", "--json", "--size", "{}x{}".format(*size), "--seconds", 0.001, "--device", "reference")
    assert next(row for row in json.loads(done.stdout)["rows"] if row["workload"] == "hog")["ratio"] > 0


def test_flow_has_a_ratio_only_when_the_tracks_agree():
    frames = [scene(), scene(2.5)]
    with fs.Pipeline(compare.config_of("flow"), device="reference") as pipeline:
        ours = list(pipeline.run(frames))
    for second, is_same in [(frames[1], True), (scene(2.7), False)]:
        theirs = peer.Peer(("flow",), umat=False)
        assert theirs.disagreement(frames[0], ours[0]) is None
        assert (theirs.disagreement(second, ours[1]) is None) == is_same
