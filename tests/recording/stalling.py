"""A live run that stands still in the middle of an event, so that its folder is what a crash would leave."""

import contextlib
import threading
import time
import warnings

from framescope import Config, Pipeline
from framescope.capture import Picture, SourceInfo
from framescope.recording.headless import run_headless
from framescope.recording.options import RecordOptions
from framescope.recording.stored import StoredResults
from tests.recording.making import flashes, wait_for

BRIGHT_FRAMES = [2, 3, 9, 10, 11]


class StallingCamera:
    """Gives its images one at a time, reports that it is lost, and then gives nothing until it is stopped."""

    kind = "camera"
    info = SourceInfo("camera:0", "camera", "opencv", live=True, fps=10.0)

    def __init__(self, images):
        self.images, self.taken = images, threading.Semaphore(0)

    def open(self, options, context):
        self.context = context
        return self

    def pictures(self):
        for number, image in enumerate(self.images):
            if number == len(self.images) - 1:
                self.context.warn("the camera was lost", kind="connection")
                time.sleep(0.25)  # until a checkpoint is due
            yield Picture(image, number, number / 10, captured=1e9 + number)
            self.taken.acquire()
        self.context.sleep(60)

    def close(self):
        pass


@contextlib.contextmanager
def stalled_run(folder, tables):
    """Gives the results of its 12 frames once they are on disk. `tables` must hold the rule of BRIGHT."""
    camera, runs, results = StallingCamera(flashes(12, BRIGHT_FRAMES)), [], []

    def see(result):
        results.append(result)
        camera.taken.release()

    with Pipeline(Config.from_dict(tables), "reference") as pipeline, warnings.catch_warnings(action="ignore"):
        arguments = (pipeline, camera, folder, RecordOptions(keep="events", around=0.1))
        running = threading.Thread(
            target=run_headless, args=arguments, kwargs={"on_start": runs.append, "on_result": see}
        )
        running.start()
        try:
            wait_for(lambda: folder.exists() and len(StoredResults(folder)) == 12)
            wait_for(lambda: StoredResults(folder).kept[-1:] == [range(8, 12)])
            yield results
        finally:
            runs[0].stop()
            running.join()
