"""Starts a cluster on loopback, or joins the user's."""

import contextlib
import logging
import math
import signal
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing import resource_tracker
from tempfile import TemporaryDirectory

import dask
from dask.system import CPU_COUNT
from distributed import Client, Nanny, Scheduler, Security, SpecCluster

from framescope import __version__
from framescope.batch.job import DEVICE_VARIABLE
from framescope.batch.worker import version_problem
from framescope.errors import FramescopeError, FramescopeWarning
from framescope.opencl.devices import choose_index, survey

LOOPBACK = "127.0.0.1"
MOST_CPU_WORKERS = 16  # by default; each takes a few hundred megabytes
_MOST_DECODER_THREADS = 16  # FFmpeg's own limit when it chooses
_CONNECT_SECONDS = 10
_SILENT = logging.CRITICAL + 1
_LOGGERS = ("distributed", "distributed.client", "distributed.gc", "tornado", "tornado.application", "asyncio")

_LOCAL_SETTINGS = {
    "logging": dict.fromkeys(_LOGGERS, _SILENT),
    # Dask always runs an HTTP server, even with the dashboard off. This leaves it nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Its sampling thread competes with the pipeline for the interpreter.
    "distributed.worker.profile.enabled": False,
    # Dask's setting makes the C library map and unmap every frame-sized allocation.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # Or Dask gives a worker up for good if it is down 15 s after a death, even when it has been back in between.
    "distributed.deploy.lost-worker-timeout": "365d",
    "distributed.admin.log-length": 100,
    "distributed.admin.low-level-log-length": 100,
}


@dataclass(frozen=True)
class Cluster:
    client: Client
    device: str  # for tasks to ask for
    decoder_threads: int | None  # None: as many as `record` takes


def local_devices(device: str, workers: int | None, files: int) -> list[str]:
    """The device of each local worker: one worker for each GPU, or one for every two cores."""
    index = choose_index(device)
    devices = ["reference" if index is None else str(index)]
    default_workers = min(max(CPU_COUNT // 2, 1), MOST_CPU_WORKERS)
    reports = [] if index is None else survey()
    gpus = [str(report.index) for report in reports if report.kind == "gpu" and report.usable]
    if devices[0] in gpus:
        if device.strip().lower() in ("auto", "gpu"):
            devices += [gpu for gpu in gpus if gpu != devices[0]]
        default_workers = len(devices)
    return [devices[place % len(devices)] for place in range(min(workers or default_workers, files))]


@contextlib.contextmanager
def local_cluster(devices: list[str]) -> Iterator[Cluster]:
    share = math.ceil(CPU_COUNT / len(devices))  # cores for each worker
    # PoCL 3 reads the first name, later releases the second.
    limits = {"POCL_MAX_PTHREAD_COUNT": share, "POCL_CPU_MAX_CU_COUNT": share} if len(devices) > 1 else {}
    security = Security()
    # With any other host, or none, Dask opens a socket towards a public address to learn its own.
    common: dict[str, object] = {"host": LOOPBACK, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    common |= {"protocol": "tls" if security.require_encryption else "tcp", "security": security}
    with _quiet(), dask.config.set(_LOCAL_SETTINGS), contextlib.ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory(prefix="framescope-", ignore_cleanup_errors=True))
        stack.enter_context(dask.config.set({"temporary-directory": scratch}))
        options = common | {"nthreads": 1, "memory_limit": 0, "silence_logs": _SILENT}
        workers = {
            place: {"cls": Nanny, "options": options | {"env": limits | {DEVICE_VARIABLE: device}}}
            for place, device in enumerate(devices)
        }
        try:
            with _children_ignore_ctrl_c():
                cluster = SpecCluster(workers, {"cls": Scheduler, "options": common | {"port": 0}}, security=security)
            stack.enter_context(cluster)
            client = stack.enter_context(Client(cluster, security=security, set_as_default=False))
        except (OSError, RuntimeError) as error:
            raise FramescopeError(f"the local workers did not start: {error.__cause__ or error}") from None
        # One more than its share of the cores, as FFmpeg would choose on a machine of that size.
        yield Cluster(client, "auto", min(share + 1, _MOST_DECODER_THREADS) if len(devices) > 1 else None)


@contextlib.contextmanager
def remote_cluster(address: str, device: str) -> Iterator[Cluster]:
    def their_version() -> str | None:  # nested, so that it travels as code and runs where framescope is missing
        try:
            import framescope
        except ImportError:
            return None
        return framescope.__version__

    with _quiet(), contextlib.ExitStack() as stack:
        try:
            client = stack.enter_context(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
            versions = client.run(their_version)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise FramescopeError(f"cannot use the scheduler at {address}: {error}") from None
        for worker, version in sorted(versions.items()):
            if version != __version__:
                raise FramescopeError(version_problem(worker, version, __version__))
        yield Cluster(client, device, None)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Silence Dask's logs and warnings. Whatever matters in them reaches the user as an error of ours."""
    with contextlib.ExitStack() as stack, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", FramescopeWarning)
        for logger in map(logging.getLogger, _LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(_SILENT)
        yield


@contextlib.contextmanager
def _children_ignore_ctrl_c() -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too, but it is for the command to end them in order.

    Dask's threads inherit the blocked signal, and so does each worker that they start, now or after a crash.
    """
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it unblocks the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
