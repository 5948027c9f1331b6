import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import framescope as fs
from framescope.functions.base import compare_fields
from tests.functions.flow.scenes import CENTRE, flows, scene, wall
from tests.images import images, regions


def motion(flow):
    return flow.dx, flow.dy, flow.rotation, flow.scale


@settings(max_examples=15)
@given(images(), st.sampled_from([((1, 1), 64), ((3, 2), 3), ((64, 1), 1)]), st.sampled_from([1, 20, 120]), st.data())
def test_kernels_equal_the_reference(device, image, choice, threshold, data):
    frames = [np.roll(image, (step, -2 * step), (0, 1)) for step in range(3)]
    table = {"grid": choice[0], "per_cell": choice[1], "threshold": threshold, "region": data.draw(regions(image))}
    for found, expected in zip(flows(frames, device, **table), flows(frames, "reference", **table), strict=True):
        assert compare_fields(found, expected) is None


@pytest.mark.parametrize("truth", [(0.3, -0.6, 0, 1), (-20, 20, 0, 1), (3, 2, 1.5, 1), (0, 0, -2, 1), (1, 0, 0, 1.02)])
def test_known_motions_come_back(opencl, truth):
    flow = flows([scene(), scene(*truth)], opencl)[1]
    assert motion(flow)[:3] == pytest.approx(truth[:3], abs=0.05)
    assert flow.scale == pytest.approx(truth[3], abs=0.001)
    assert flow.shift == pytest.approx(np.hypot(flow.dx, flow.dy))
    assert flow.tracked == len(flow.points) / flow.chosen > 0.8
    assert len(flow.points) + len(flow.outliers) + len(flow.lost) == flow.chosen == flow.cells_chosen.sum()


def test_a_still_picture_has_exactly_no_motion(opencl):
    flow = flows([scene(), scene()], opencl)[1]
    assert (flow.tracked, *motion(flow)) == (1, 0, 0, 0, 1)


@pytest.mark.parametrize("speed", [0.6, 5])
def test_a_moving_object_is_ignored(opencl, speed):
    before, after = scene(), scene(2, 1)
    before[:, :110], after[:, :110] = scene(seed=1)[:, :110], scene(2, 1 + speed, seed=1)[:, :110]
    flow = flows([before, after], opencl)[1]
    assert motion(flow)[:3] == pytest.approx((2, 1, 0), abs=0.05)
    if speed > 1:
        assert 0.5 < flow.tracked < 0.75
        assert np.median(flow.outliers[:, 3] - flow.outliers[:, 1]) == pytest.approx(1 + speed, abs=0.05)


def test_a_plain_background_outvotes_an_object_with_more_corners(opencl):
    frames = [np.full_like(scene(), 60) for _ in range(2)]
    for step, frame in enumerate(frames):
        frame[20::40, 140::40] = 255
        frame[:, :80] = scene(0, 4 * step)[:, :80]
    flow = flows(frames, opencl)[1]
    assert motion(flow) == pytest.approx((0, 0, 0, 1), abs=0.001)
    assert len(flow.outliers) > 2 * len(flow.points)


def test_too_few_lone_corners_do_not_veto_a_motion(opencl):
    frames = [np.full_like(scene(), 60) for _ in range(2)]
    for step, frame in enumerate(frames):
        frame[20::80, 260] = 255
        frame[90 + 4 * step : 150 + 4 * step, 30:130] = scene()[:60, :100]
    assert flows(frames, opencl, grid=(2, 3), per_cell=20)[1].dy == pytest.approx(4, abs=0.2)


def test_noise_cuts_and_blanks_have_no_motion(opencl):
    blank = np.zeros_like(scene())
    for flow in flows([wall(0), wall(1), scene(), scene(seed=1), blank, blank], opencl)[1:]:
        assert flow.tracked < 0.1
        assert motion(flow) == (None,) * 4


def test_one_small_patch_gives_no_motion(opencl):
    frame = np.zeros_like(scene())
    frame[100:118, 100:118] = wall(0, 40)[:18, :18]
    flow = flows([frame, frame], opencl)[1]
    assert (flow.tracked, flow.dx) == (1, None)


def test_everything_is_missing_without_a_frame_of_the_same_size_before(opencl):
    first, second, smaller, after = flows([scene(), scene(1), scene(2)[:200], scene(5)[:200]], opencl)
    for flow in (first, smaller):
        assert (flow.tracked, flow.chosen, flow.dx, flow.points.shape) == (None, None, None, (0, 4))
    assert (second.dx, after.dx) == pytest.approx((1, 3), abs=0.01)


def test_a_region_is_a_crop_in_frame_coordinates(opencl):
    frames = [scene(), scene(2, 0, 1)]
    inside = flows(frames, opencl, region=(31, 20, 200, 150))[1]
    cropped = flows([frame[20:170, 31:231] for frame in frames], opencl)[1]
    assert motion(inside) == motion(cropped)
    assert np.array_equal(inside.points, cropped.points + np.array([31, 20, 31, 20]))


def test_a_result_depends_only_on_its_frame_and_the_one_before(opencl):
    frames = [scene(step**2 / 3, step) for step in range(6)]
    fewer = {"per_cell": 3, "levels": 3}
    with fs.Pipeline(fs.Config.from_dict({"flow": {}}), opencl) as pipeline:
        run = pipeline.run(frames)
        for result in run:
            alone = flows(
                frames[max(result.frame - 1, 0) : result.frame + 1], opencl, **fewer if result.frame > 2 else {}
            )
            assert compare_fields(result.flow, alone[-1]) is None
            assert compare_fields(run.again().flow, alone[-1]) is None
            if result.frame == 2:
                pipeline.update(fs.Config.from_dict({"flow": fewer}))


def test_a_recording_replays_whole_and_in_part_on_another_device(opencl, framescope, tmp_path):
    (tmp_path / "clip").mkdir()
    for step in range(4):
        cv2.imwrite(str(tmp_path / "clip" / f"{step}.png"), scene(1.5 * step))
    config = fs.Config.from_dict({"flow": {"per_cell": 1}})
    recording = fs.record(tmp_path / "clip", tmp_path / "run", config, device=opencl)
    assert recording.table("flow").num_rows == sum(len(result.flow.points) for result in recording) > 100
    fs.testing.assert_replays(tmp_path / "run", "reference")
    framescope("replay", "run", "--frames", "2:4", "--device", "reference")


@pytest.mark.parametrize(("rotation", "scale"), [(3, 1), (-4, 1), (0, 1.04)])
def test_texture_that_lies_to_one_side_of_the_corners_does_not_bias_the_motion(opencl, rotation, scale):
    before = np.full_like(scene(), 128)
    before[90:150, 120:200] = scene()[90:150, 120:200]
    after = cv2.warpAffine(before, cv2.getRotationMatrix2D(CENTRE, -rotation, scale), (320, 240), borderValue=128)
    flow = flows([before, after], opencl)[1]
    assert flow.rotation == pytest.approx(rotation, abs=0.05)
    assert flow.scale == pytest.approx(scale, abs=0.001)
