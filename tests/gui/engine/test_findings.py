from framescope.gui.engine.findings import EventSpan, Spans


def test_thin_events_that_touch_are_one_band_and_others_keep_their_own():
    dense = [EventSpan(frame, frame + 2, "flicker") for frame in range(0, 5000, 10)]
    others = [EventSpan(5000, 5999, "black"), EventSpan(6000, 6999, "blur"), EventSpan(9000, 9000, "cut")]
    bands = Spans(dense + others).bands(origin=0.005, step=0.01, width=100)
    assert [(round(left), round(right), span.name) for left, right, span in bands] == [
        (0, 49, "flicker"),
        (50, 60, "black"),
        (60, 70, "blur"),
        (90, 90, "cut"),
    ]
    assert Spans().bands(origin=0, step=1, width=100) == []
