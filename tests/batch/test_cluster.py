import pytest

from framescope.batch import cluster
from framescope.opencl.devices import DeviceReport


@pytest.mark.parametrize(
    ("device", "best", "workers", "files", "expected"),
    [
        ("auto", 2, None, 99, ["2", "1"]),
        ("gpu", 1, 5, 99, ["1", "2", "1", "2", "1"]),
        ("2", 2, None, 99, ["2"]),
        ("cpu", 0, None, 99, ["0"] * 4),
        ("reference", None, 8, 2, ["reference"] * 2),
    ],
)
def test_workers_are_spread_over_the_devices(monkeypatch, device, best, workers, files, expected):
    kinds = [("cpu", True), ("gpu", True), ("gpu", True), ("gpu", False)]
    reports = [DeviceReport(index, "", kind, "", "", 1, 1, usable, "") for index, (kind, usable) in enumerate(kinds)]
    monkeypatch.setattr(cluster, "survey", lambda: reports)
    monkeypatch.setattr(cluster, "choose_index", lambda _: best)
    monkeypatch.setattr(cluster, "CPU_COUNT", 8)
    assert cluster.local_devices(device, workers, files) == expected
