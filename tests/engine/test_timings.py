from framescope.engine.timings import Timings


def test_the_mean_leaves_out_the_first_figure_once_there_are_others():
    timings = Timings()
    timings.add(9.0, {"hog": 50.0}, 1.0)
    assert timings.mean() == {"read": 9.0, "hog": 50.0, "analysis": 1.0}
    timings.add(2.0, {"hog": 3.0}, 1.0)
    timings.add(4.0, {}, 1.0)  # a frame that the device did not time
    assert timings.mean() == {"read": 3.0, "hog": 3.0, "analysis": 1.0}
    assert timings.latest == {"read": 4.0, "hog": 3.0, "analysis": 1.0}
