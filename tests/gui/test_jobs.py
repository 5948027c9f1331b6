from functools import partial

from framescope import Config
from framescope.gui import edits
from framescope.gui.document import Document
from framescope.gui.jobs import jobs, kept_from_before

JOBS = {job.preset: job for job in jobs()}


def test_each_preset_is_known_as_its_job_and_leads_to_every_other(qapp):
    for job in jobs():
        assert Document(job.config).job is job
        for other in jobs():
            document = Document(job.config)
            document.choose_job(other)
            assert (document.config, document.job) == (other.config, other)


def test_a_changed_rule_outlasts_another_job_with_the_rules_that_it_names(qapp):
    document = Document(JOBS["qc"].config)
    index = [rule.name for rule in document.config.rules].index("flat")
    document.set("rule", index, "above", 0.5)
    changed = document.config
    document.choose_job(JOBS["spot"])
    assert kept_from_before(document.config, JOBS["spot"]) == ["rule black", "rule flat"]
    document.choose_job(JOBS["qc"])
    assert document.config == changed


def test_the_last_region_gives_way_to_the_whole_picture_beside_another_function(qapp):
    document = Document(Config.from_dict({"measures": {}, "minmax": {}}))
    document.edit(partial(edits.add_named_region, function="measures", region=[0, 0, 9, 9]))
    assert list(document.config.functions) == ["minmax", "region1"]
    document.edit(partial(edits.remove_region, owners=("region1",)))
    assert list(document.config.functions) == ["minmax", "measures"]
