import cv2
import pytest

from tests.training.scenes import belt


def test_boxes_on_a_few_frames_train_a_model_that_finds_the_object_in_another(start, tmp_path, opencl):
    (tmp_path / "belt").mkdir()
    steps = (0, 4, 8, 12, 16, 10)
    for frame, step in enumerate(steps):
        cv2.imwrite(str(tmp_path / "belt" / f"{frame}.png"), belt(step)[0])
    user = start(tmp_path / "belt", {"hog": {}, "track": {}}, device=opencl, advanced=False)
    training = user.window.job_panel.training
    assert not training.train_button.isEnabled()
    user.click(training.draw)
    user.drag(user.at(150, 10), user.at(190, 30))
    user.click(user.window.video, user.at(160, 20))  # a mistake, deleted
    for frame, step in enumerate(steps[:-1], 1):
        x, y, width, height = belt(step)[1]
        user.drag(user.at(x - 0.5, y - 0.5), user.at(x + width - 0.5, y + height - 0.5))
        user.press("forward")
        user.until(lambda frame=frame: user.frame == frame)
    assert training.state.text() == "5 boxes on 5 frames."
    user.click(training.train_button)
    user.qtbot.waitUntil(lambda: bool(user.message), timeout=180_000)
    [model] = tmp_path.glob("model-*.yml")
    assert model.name in user.message
    user.applied()
    assert user.picture.result.hog.detections[0, :4].tolist() == pytest.approx(belt(steps[-1])[1], abs=6)
    assert model.name in training.model.text()
    user.click(training.back)
    assert (user.config.hog.models[0].source, user.config.hog.height) == ("people", "auto")
