import framescope as fs
from framescope.summary import RunLog, SourceFacts


def summarised(config, source, device="reference"):
    """The results of a run, and its Summary."""
    with fs.Pipeline(config, device) as pipeline:
        run = pipeline.run(source)
        results = list(run)
    log = RunLog()
    for result in results:
        log.add(result, run.config)
    return results, log.summary(run.analysis.tables(), source=SourceFacts.of_run(run))


def summary_text(analyser, results):
    """The terminal's lines for results that were fed to an analyser by hand."""
    settings, log = analyser.settings, RunLog()
    config = fs.Config(
        functions={}, track=settings.track, lines=settings.lines, zones=settings.zones, rules=settings.rules
    )
    for result in results:
        log.add(result, config)
    return log.summary(analyser.tables()).text()
