import cv2
import numpy as np
import pytest

import framescope as fs
from tests.functions.hog.peer import texture
from tests.functions.measures.test_function import measure
from tests.summary.running import summarised


def sweep():
    """Seven frames about a level of 0. The fourth is in focus."""
    scene = texture(160, 120) - 128.0
    return [cv2.GaussianBlur(scene, (0, 0), 0.8 + abs(step)) for step in range(-3, 4)]


def rounded(image, dtype=np.uint8):
    return image.round().clip(0, np.iinfo(dtype).max).astype(dtype)


def noise(sigma, level=0, seed=0):
    return np.random.default_rng(seed).normal(level, sigma, (120, 160))


def as_jpeg(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], cv2.IMREAD_GRAYSCALE)


def test_it_follows_neither_exposure_nor_depth_nor_noise():
    image = sweep()[3] + 128
    focus = measure(rounded(image)).focus
    assert measure(rounded(image / 4)).focus == pytest.approx(focus, rel=0.01)
    assert measure(rounded(image * 200, np.uint16), bits=16).focus == pytest.approx(focus, rel=0.01)
    assert measure(rounded(image + noise(8))).focus == pytest.approx(focus, rel=0.03)


def test_it_uses_the_lowest_bits():
    frames = [rounded(30080 + image / 3 + noise(3, seed=seed), np.uint16) for seed, image in enumerate(sweep())]
    values = [measure(frame, bits=16).focus for frame in frames]
    assert np.sign(np.diff(values)).tolist() == [1, 1, 1, -1, -1, -1]


@pytest.mark.parametrize(("level", "sigma"), [(0, 1), (4, 1), (16, 5), (128, 3)])
def test_a_picture_of_noise_has_none(level, sigma):
    raw = rounded(noise(sigma, level))
    banded = rounded(raw + noise(sigma / 2, seed=1)[:, :1])
    for image in (raw, banded, as_jpeg(raw), cv2.cvtColor(raw, cv2.COLOR_BayerBG2GRAY)):
        assert measure(image).focus == 0


@pytest.mark.parametrize(("level", "sigma"), [(0, 15), (4, 10), (16, 10), (30, 20)])
def test_a_closed_shutter_at_high_gain_has_none_after_compression(level, sigma):
    assert measure(as_jpeg(rounded(noise(sigma, level)))).focus == 0


def test_a_dim_picture_with_much_black_keeps_its_focus():
    values = [measure(rounded(image.clip(0) + noise(1))).focus for image in sweep()]
    assert np.argmax(values) == 3
    assert min(values) > 0


def grains(blur):
    """A texture like sand, about a level of 1."""
    sharp = cv2.GaussianBlur(noise(1), (0, 0), 1.6)
    return 1 + cv2.GaussianBlur(sharp, (0, 0), blur) * 0.3 / sharp.std()


def test_a_fine_texture_in_the_low_bits_of_deep_data_is_no_noise():
    values = [measure(rounded(1900 * grains(blur), np.uint16), bits=16).focus for blur in (0.3, 1, 2)]
    assert values[0] > values[1] > values[2] > 0
    raw = rounded(noise(60, 400), np.uint16)
    for image in (raw, rounded(raw + noise(30, seed=1)[:, :1], np.uint16)):
        assert measure(cv2.cvtColor(image, cv2.COLOR_BayerBG2GRAY), bits=16).focus == 0


def test_the_summary_warns_when_a_dim_texture_may_hide_the_peak():
    frames = [rounded(30 * grains(blur)) for blur in (4, 3, 0.3, 3.5, 4)]
    _, summary = summarised(fs.Config.combine(preset="focus"), frames)
    assert summary.text()[1].startswith("frame 2, beside the peak, looks like noise alone")


def test_strong_noise_has_none_and_a_tiny_region_no_value():
    assert measure(rounded(noise(40, 128))).focus == 0
    assert measure(texture(11, 40)).focus is None


def test_faint_points_on_black_are_a_picture():
    points = np.zeros((120, 160))
    points[20::37, 15::41] = 1500
    frames = [rounded(cv2.GaussianBlur(points, (0, 0), sigma) + noise(1, 3)) for sigma in (1, 1.5, 2.5)]
    sharp, softer, soft = (measure(frame).focus for frame in frames)
    assert sharp > softer > soft > 0


def test_the_summary_says_when_it_names_no_true_peak():
    config = fs.Config.combine(preset="focus")
    _, cut_short = summarised(config, [rounded(image + 128) for image in sweep()[:3]])
    assert cut_short.text()[1].startswith("the sharpest frame is the last one")
    _, blank = summarised(config, [rounded(noise(1, 4))] * 3)
    assert blank.text() == ["focus: no frame has more detail than noise"]


def test_the_summary_the_report_and_best_name_the_file(framescope, tmp_path):
    (tmp_path / "stack").mkdir()
    for step, image in enumerate(sweep(), -3):
        cv2.imwrite(str(tmp_path / "stack" / f"z{step + 20}.png"), rounded(image + 128))
    done = framescope("record", "stack", "--preset", "focus", "--device", "reference", "-o", "run")
    best = framescope("export", "run", "--format", "png", "--best", "measures.focus", "-o", "best.png")
    report = framescope("report", "run", "-o", "-")
    assert all("frame 3 (z20.png)" in each.stdout for each in (done, best, report))
