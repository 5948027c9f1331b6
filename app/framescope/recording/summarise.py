"""The summary of a recording."""

from framescope.recording.derived import stored_values
from framescope.recording.reader import Recording
from framescope.recording.rows import read_rows
from framescope.summary import RunLog, SourceFacts, Summary


def summary_of(recording: Recording) -> Summary:
    log = RunLog()
    configs = recording.configs()
    # By column, since a day has millions of frames.
    for batch, _ in recording.batches(wanted={name for config in configs for name in log.columns_needed(config)}):
        with stored_values(int(batch.frames[0])):
            log.add_columns(batch, recording.config(batch.settings_id))
    log.load_examples(lambda frame: next(recording.results(frame)))
    tables = read_rows(recording)
    with stored_values(recording.frames[-1]):
        return log.summary(tables, why_incomplete(recording), _facts_of(recording))


def _facts_of(recording: Recording) -> SourceFacts:
    origin, last = recording.manifest.source, recording[-1]
    if origin.live:
        return SourceFacts()
    return SourceFacts.of_file((last.frame, last.time), recording.notices, origin.fps, origin.timecode)


def why_incomplete(recording: Recording) -> str | None:
    if not recording.incomplete:
        return None
    cause = "was stopped before the end of its source" if recording.finished else "is unfinished or damaged"
    return f"The recording {cause}. This covers what is there."
