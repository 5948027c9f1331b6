"""A forked worker works, or says what to do. It never hangs."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

PROGRAM = """
import json, multiprocessing, numpy as np, framescope as fs

image = np.full((64, 64), 7, np.uint8)
config = fs.Config.from_dict({"minmax": {}})

def in_worker(work):
    def report():
        try:
            answers.put(work())
        except fs.FramescopeError as error:
            answers.put(str(error))
    context = multiprocessing.get_context("fork")
    answers = context.SimpleQueue()
    worker = context.Process(target=report, daemon=True)
    worker.start()
    worker.join(30)
    return f"no answer, exit code {worker.exitcode}" if answers.empty() else answers.get()

def first_max(pipeline):
    return int(next(pipeline.run([image])).minmax.max)

def call(device="auto"):
    return int(fs.min_max_location(image, device=device).max)

seen = {"call before the parent's": in_worker(call)}
pipeline, reference = fs.Pipeline(config), fs.Pipeline(config, "reference")
run, reference_run = pipeline.run([image] * 20), reference.run([image] * 20)
next(run), next(reference_run)
seen |= {
    "call": in_worker(call),
    "new pipeline": in_worker(lambda: first_max(fs.Pipeline(config))),
    "inherited pipeline": in_worker(lambda: first_max(pipeline)),
    "inherited run": in_worker(lambda: len(list(run))),
    "inherited reference run": in_worker(lambda: len(list(reference_run))),
    "call on the reference": in_worker(lambda: call("reference")),
    "inherited reference pipeline": in_worker(lambda: first_max(reference)),
    "closing": in_worker(pipeline.close),
    "frames left to the parent": len(list(run)),
}
print(json.dumps(seen))
"""


def test_a_forked_worker_works_or_says_what_to_do(opencl):
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    for refused in ("call", "new pipeline", "inherited pipeline", "inherited run", "inherited reference run"):
        assert 'multiprocessing.get_context("spawn")' in seen.pop(refused), refused
    assert seen == {
        "call before the parent's": 7,
        "call on the reference": 7,
        "inherited reference pipeline": 7,
        "closing": None,
        "frames left to the parent": 19,
    }
