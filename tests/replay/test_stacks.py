"""What changes a stack's pixels or times is stored, so that its replay is exact."""

import numpy as np
import pytest
import tifffile

import framescope as fs
from framescope.errors import UsageError
from framescope.replay.run import replay_recording
from tests.capture.lab_files import spots

FRAMES = spots()


@pytest.fixture
def stack(tmp_path):
    channels = np.stack([FRAMES, FRAMES // 2], axis=1)
    tifffile.imwrite(tmp_path / "a.lsm", channels, imagej=True, metadata={"axes": "TCYX", "finterval": 0.5})
    return tmp_path / "a.lsm"


def config(channel):
    return fs.Config.from_dict({"minmax": {}, "source": {"channel": channel}})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("retime", "last_time"), [(None, 2.5), (100, 0.05)])
def test_replay_reads_the_same_channel_at_the_same_times(tmp_path, stack, retime, last_time):
    recording = fs.record(stack, tmp_path / "run", config(1), device="reference", retime=retime)
    assert (recording[5].minmax.max, recording[5].time) == (FRAMES.max() // 2, last_time)
    report = replay_recording(recording, "reference")
    assert (report.frames, report.equal) == (6, True)


def test_the_channel_cannot_change_within_a_run(stack):
    with fs.Pipeline(config(0), "reference") as pipeline:
        run = pipeline.run(stack)
        next(run)
        pipeline.update(config(1))
        with pytest.raises(UsageError, match="cannot change during a run"):
            next(run)
        assert next(pipeline.run(stack)).minmax.max == FRAMES.max() // 2
