"""From a video file to the answer: each job beside what limits it, and beside another tool doing the same job."""

import contextlib
import itertools
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from framescope.bench import file_peers, peer
from framescope.bench.compare import LIGHT
from framescope.capture import Capture, ReadOptions
from framescope.config.model import Config
from framescope.engine.pipeline import Pipeline
from framescope.engine.run import Run
from framescope.errors import FramescopeWarning
from framescope.export.jsonl import json_line
from framescope.functions import CORE
from framescope.recording.format.layout import VIDEO
from framescope.recording.headless import run_headless
from framescope.recording.options import RecordOptions
from framescope.results import Result

_CUPY_FUNCTIONS = ("histogram", "minmax", "sobel")


@dataclass
class FileRow:
    """Rates are frames a second, from the first frame to the last."""

    job: str
    rate: float
    sustained: float  # over the second half of the frames, by when every decoder has started
    frames: int
    seconds: float  # of the whole run, with its start
    decoder: str | None
    limits: dict[str, float] = field(default_factory=dict)
    peers: dict[str, float] = field(default_factory=dict)


class FileBench:
    """Each measurement reads the file from its start, until it ends or `seconds` have passed."""

    def __init__(self, pipeline: Pipeline, path: str, seconds: float, umat: bool) -> None:
        self._pipeline, self._path, self._seconds, self._umat = pipeline, path, seconds, umat
        self._on_gpu = pipeline._is_on_gpu

    def rows(self) -> Iterator[FileRow]:
        decoding = {"decoding alone": self._rate(self._decoded_frames())}
        five, light = _config(CORE), _config(LIGHT)

        row = self._run("all five, record -o", five, RecordOptions(), limits=decoding)
        row.peers = self._opencv_scripts(CORE) if peer.HAS_HOG else {}
        yield row

        row = self._run("--preset qc", Config.combine(preset="qc"), limits=decoding)
        for name, filters in file_peers.QC_FILTERS.items():
            row.peers[name] = self._rate(file_peers.ffmpeg_filters(self._path, filters))
        yield row

        one_decoder = {"one threaded decoder alone": self._rate(file_peers.decode(self._path))}
        yield self._run("all five, --decoder software", five, decoder="software", limits=one_decoder)
        yield self._run("all five, --jsonl", five, jsonl=True, limits=decoding)

        yield self._run("all five, --video", five, RecordOptions(video=True), limits={})

        row = self._run("light four", light, limits=decoding)
        row.peers = self._opencv_scripts(LIGHT)
        yield row
        yield self._run("light four, --jsonl", light, jsonl=True, limits={"without --jsonl": row.rate})

        if self._on_gpu and file_peers.has_cupy():
            row = self._run("histogram, min/max, Sobel", _config(_CUPY_FUNCTIONS), limits=decoding)
            row.peers = {"a CuPy script": self._rate(file_peers.cupy_script(self._path))}
            yield row

    def _run(
        self,
        job: str,
        config: Config,
        recorded: RecordOptions | None = None,
        *,
        limits: dict[str, float],
        jsonl: bool = False,
        decoder: str = "auto",
    ) -> FileRow:
        self._pipeline.update(config)
        runs: list[Run] = []
        times: list[float] = []
        with tempfile.TemporaryDirectory() as folder, open(os.devnull, "wb") as lines, _quiet():
            list(self._pipeline.run(self._path, "digest", frames=(0, 1)))  # builds the kernels
            started = time.perf_counter()
            is_over = _timer(self._seconds)

            def see(result: Result) -> None:
                if jsonl:
                    lines.write(json_line(result))
                    lines.flush()
                times.append(time.perf_counter())
                if is_over():
                    runs[0].stop()

            output = os.path.join(folder, "run") if recorded else None
            outcome = run_headless(
                self._pipeline, self._path, output, recorded, on_start=runs.append, on_result=see, decoder=decoder
            )
            ended = time.perf_counter()
            if recorded and recorded.video:
                encoded = file_peers.encode(os.path.join(folder, "run", VIDEO))
                limits = {"encoding alone": self._rate(itertools.islice(encoded, outcome.frames))}
        rate = outcome.frames_per_second or outcome.frames / (ended - started)
        half = len(times) // 2
        sustained = half / (ended - times[-half - 1]) if half else rate
        return FileRow(job, rate, sustained, outcome.frames, ended - started, outcome.run.info.decoder, limits)

    def _opencv_scripts(self, functions: tuple[str, ...]) -> dict[str, float]:
        scripts = [peer.Peer(functions, on_device) for on_device in ([False, True] if self._umat else [False])]
        return {f"an OpenCV script, {s.path}": self._rate(file_peers.opencv_script(self._path, s)) for s in scripts}

    def _decoded_frames(self) -> Iterator[None]:
        """As a run reads them, with nothing analysed."""
        options = ReadOptions(on_gpu=self._on_gpu)
        with contextlib.closing(Capture(self._path, options, lambda nbytes: np.empty(nbytes, np.uint8))) as capture:
            while frame := capture.get(block=True):
                frame.release()
                yield

    def _rate(self, frames: Iterable[object]) -> float:
        is_over = _timer(self._seconds)
        started, times = time.perf_counter(), []
        for _ in frames:
            times.append(time.perf_counter())
            if is_over():
                break
        return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else 1 / (time.perf_counter() - started)


def _timer(seconds: float) -> Callable[[], bool]:
    """Gives a function that is true once `seconds` have passed since its first call, but never at that call."""
    deadline = None

    def is_over() -> bool:
        nonlocal deadline
        now = time.perf_counter()
        deadline = deadline or now + seconds
        return now > deadline

    return is_over


def _config(functions: tuple[str, ...]) -> Config:
    return Config.from_dict({name: {} for name in functions})


def _quiet() -> contextlib.AbstractContextManager[object]:
    """Runs that are stopped on purpose would warn of that, and the same of the file each time."""
    return warnings.catch_warnings(action="ignore", category=FramescopeWarning)
