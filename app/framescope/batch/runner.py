"""Runs a batch: finds what is left to do, feeds it to a cluster, and takes the recordings in."""

import logging
import pickle
import shutil
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Future, KilledWorker

from framescope import __version__
from framescope.base.messages import printable
from framescope.batch.archive import SUMMARY, Archive
from framescope.batch.cluster import Cluster, local_cluster, local_devices, remote_cluster
from framescope.batch.job import ATTEMPTS, NOTES, BatchJob, SourceOutcome, Task, attempt_name
from framescope.batch.sources import BatchSource
from framescope.batch.summary import Item, write_csv
from framescope.batch.worker import work
from framescope.errors import FramescopeError, RecordingError
from framescope.recording.format.layout import is_recording

NO_WORKERS_SECONDS = 120
_TASKS_PER_WORKER = 2  # one running and one ready; the rest wait here, where a file costs almost no memory
_MOST_SUBMISSIONS = 10
_POLL_SECONDS, _COUNT_SECONDS = 0.2, 2.0


class BatchRunner:
    """`items` says where each source stands. `watch` is called with each item that ends, and often with None."""

    def __init__(
        self, sources: Sequence[BatchSource], folder: Path, job: BatchJob, watch: Callable[[Item | None], None]
    ) -> None:
        self.items: list[Item] = []
        self.stopped = False
        self._sources, self._job, self._watch = sources, job, watch
        self._archive = Archive(folder, job.fingerprint())

    def stop(self) -> None:
        """Safe in a signal handler. What is finished stays; the rest leaves no trace."""
        self.stopped = True

    def run(
        self, *, device: str = "auto", workers: int | None = None, scheduler: str | None = None, force: bool = False
    ) -> None:
        archive = self._archive
        with archive.locked():
            self.items = list(map(Item, self._sources, archive.names(self._sources)))
            for item in self.items:
                if item.source.problem:
                    self._end(item, SourceOutcome(error=item.source.problem))
                elif not force and (outcome := archive.finished(item.source, item.name)):
                    item.status, item.outcome = "skipped", outcome
                    self._watch(item)
            left = [number for number, item in enumerate(self.items) if item.status == "not run"]
            # The largest first, so that the run does not end with one worker alone on a long file.
            left.sort(key=lambda number: -self.items[number].source.size)
            devices = local_devices(device, workers, len(left)) if left and scheduler is None else []
            if not left or self.stopped:
                write_csv(self.items, archive.folder / SUMMARY)
                return
            with local_cluster(devices) if scheduler is None else remote_cluster(scheduler, device) as cluster:
                try:
                    self._feed(cluster, deque(left))
                except (OSError, CancelledError) as error:
                    raise FramescopeError("the scheduler was lost; run the same command again to go on") from error
                finally:
                    archive.stop_workers()
                    write_csv(self.items, archive.folder / SUMMARY)

    def _feed(self, cluster: Cluster, left: deque[int]) -> None:
        running: dict[Future[Any], int] = {}
        ended: SimpleQueue[Future[Any]] = SimpleQueue()
        lost: Counter[int] = Counter()
        workers = _Workers(cluster)
        notes: SimpleQueue[tuple[float, Any]] = SimpleQueue()
        cluster.client.subscribe_topic(NOTES, notes.put)
        while (left or running) and not self.stopped:
            while not notes.empty():
                self._note(*notes.get()[1])
            room = _TASKS_PER_WORKER * workers.count()
            while left and len(running) < room:
                number = left.popleft()
                future = cluster.client.submit(work, __version__, self._task(cluster, number), pure=False)
                running[future] = number
                future.add_done_callback(ended.put)
            try:
                future = ended.get(timeout=_POLL_SECONDS)
            except Empty:
                self._watch(None)
                continue
            number = running.pop(future)
            try:
                self._take(number, *future.result())
            except KilledWorker:
                # Dask also blames the files that only waited on a dying worker. Workers count the real attempts.
                lost[number] += 1
                if lost[number] < _MOST_SUBMISSIONS:
                    left.appendleft(number)
                else:
                    self._take(number, SourceOutcome(error="given up: its workers kept dying"), None)
            except (FramescopeError, OSError, CancelledError):
                raise
            except Exception as error:
                raise FramescopeError(
                    f"the cluster cannot run the work: {error}; install the same framescope, Dask and Python on the "
                    "scheduler and on every worker"
                ) from None
            future.release()

    def _note(self, work_folder: str, number: int, text: str) -> None:
        if work_folder == str(self._archive.work_folder):  # other batches may share the cluster
            logging.getLogger(__name__).info(printable(f"{self.items[number].source.shown}: {text}"))

    def _task(self, cluster: Cluster, number: int) -> bytes:
        item, archive = self.items[number], self._archive
        task = Task(
            job=self._job,
            source=item.source.path,
            number=number,
            work_folder=str(archive.work_folder),
            destination=str(archive.folder / item.name),
            device=cluster.device,
            decoder_threads=cluster.decoder_threads,
        )
        return pickle.dumps(task)

    def _take(self, number: int, outcome: SourceOutcome, recording: str | None) -> None:
        item = self.items[number]
        if recording is not None:
            try:
                self._archive.publish(Path(recording), item.source, item.name, outcome)
            except RecordingError as error:
                outcome = SourceOutcome(error=str(error))
        for attempt in range(ATTEMPTS):
            shutil.rmtree(self._archive.work_folder / attempt_name(number, attempt), ignore_errors=True)
        self._end(item, outcome)

    def _end(self, item: Item, outcome: SourceOutcome) -> None:
        if outcome.error is not None and is_recording(self._archive.folder / item.name):
            outcome.warnings.append(f"{item.name} is left as it was, and is not the result of this run")
        item.status, item.outcome = "done" if outcome.error is None else "failed", outcome
        self._watch(item)


class _Workers:
    """How many workers there are. They come and go, so the scheduler is asked again now and then."""

    def __init__(self, cluster: Cluster) -> None:
        self._client = cluster.client
        self._count: int | None = None
        self._due, self._last_seen = 0.0, time.monotonic()

    def count(self) -> int:
        now = time.monotonic()
        if now >= self._due:
            if self._client.status != "running":
                raise ConnectionError("it has gone away")
            count = len(self._client.nthreads())
            if count:
                self._last_seen = now
            elif self._count is None:
                logging.getLogger(__name__).info(f"waiting up to {NO_WORKERS_SECONDS} s for a worker to join")
            elif now - self._last_seen > NO_WORKERS_SECONDS:
                raise FramescopeError(f"the cluster has had no worker for {NO_WORKERS_SECONDS} s")
            self._count, self._due = count, now + _COUNT_SECONDS
        return self._count or 0
