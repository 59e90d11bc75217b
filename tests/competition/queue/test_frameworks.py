"""Which framework a submission gets, and where it is refused."""

import pytest

from competition.access.audit import audit_log
from competition.access.roles import OPERATOR, visible_phase
from competition.base.errors import Conflict
from competition.base.paging import Paging
from competition.organizing.judging import enter_baseline, rerun
from competition.organizing.phases import update_phase
from competition.specs.competition import PhaseSettings
from competition.submissions import actions
from competition.submissions.eligibility import eligibility_in
from competition.tasks.changes import confirm_change
from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework
from tests.support.site import MEASURE, NOON, OBSTACLE, TORCH_MEASURE

TENSORFLOW, TORCH = Framework
KERAS_MEASURE = b"import tensorflow\n" + MEASURE


def limit(site, *frameworks, phase="phase-1"):
    terms = PhaseSettings.of(site.read(visible_phase, OPERATOR, "pgdl", phase))
    site.act(update_phase, phase, terms.model_copy(update={"frameworks": list(frameworks)}))


def left(site, user):
    return site.read(eligibility_in, user, "pgdl", "phase-1", NOON).left


def test_entries_of_both_frameworks_share_a_leaderboard(site):
    site.organize(public=["public"])
    site.upload(site.member("A"), content=TORCH_MEASURE)
    site.work()
    site.upload(site.member("B"), content=KERAS_MEASURE)
    site.work(lambda gap, number: number)
    ranked = [(entry.rank, entry.team, entry.framework) for entry in site.leaderboard().entries]
    assert ranked == [(1, "Team A", TORCH), (2, "Team B", TENSORFLOW)]


def test_the_same_files_are_new_on_another_framework(site):
    site.organize()
    user = site.member("A")
    sent = [site.upload(user, content=MEASURE, framework=each) for each in (None, TORCH) * 2]
    assert sent == [1, 2, 1, 2]
    assert site.upload(user, content=MEASURE, framework=TENSORFLOW) == 1
    assert [site.report(user, number).framework for number in (1, 2)] == [TENSORFLOW, TORCH]


def test_files_that_state_none_get_pytorch_where_only_that_is_taken_or_present(site, monkeypatch):
    def chosen(phase="phase-1"):
        return site.report(user, site.upload(user, phase=phase)).framework

    site.organize(final={"frameworks": ["torch"]})
    user = site.member("A")
    site.start_worker(TORCH)
    assert (chosen(), chosen("phase-2")) == (TENSORFLOW, TORCH)
    monkeypatch.setattr("tasks_data.runtime.frameworks.find_spec", lambda package: None)
    assert chosen() is TORCH
    site.start_worker(TENSORFLOW, name="worker-2")
    assert chosen() is TENSORFLOW


@pytest.mark.parametrize(
    ("terms", "upload", "error", "message"),
    [
        ({"frameworks": ["torch"]}, {"content": KERAS_MEASURE}, Conflict, "takes only PyTorch"),
        ({"frameworks": ["tensorflow"]}, {"framework": TORCH}, Conflict, "takes only TensorFlow"),
        (
            {"tasks": ["task_a", "float64"]},
            {"content": TORCH_MEASURE},
            Conflict,
            r"^Development takes only TensorFlow submissions, and this one is for PyTorch\.$",
        ),
        ({}, {"content": KERAS_MEASURE, "framework": TORCH}, SubmissionError, "written for"),
        ({}, {"content": b"FRAMEWORK = 'jax'\n" + MEASURE}, SubmissionError, "sets FRAMEWORK"),
    ],
)
def test_what_cannot_run_is_refused_at_no_cost(site, terms, upload, error, message):
    site.organize(max_submissions=1, **terms)
    user, stored = site.member("A"), set(site.platform.store.digests())
    with pytest.raises(error, match=message):
        site.upload(user, **upload)
    assert (left(site, user), set(site.platform.store.digests())) == (1, stored)


def test_a_baseline_follows_the_same_rules(site):
    def enter(name, framework=None, phase="phase-1"):
        return site.act(
            enter_baseline, phase, name, SubmissionFiles({"complexity.py": MEASURE}), framework
        )

    site.organize(final={"frameworks": ["tensorflow"]})
    assert enter("Norm", TORCH) == enter("Norm", TORCH) == enter("Norm")
    assert site.claim().framework is TORCH
    with pytest.raises(Conflict, match="another baseline"):
        enter("Norm", TENSORFLOW)
    with pytest.raises(Conflict, match="Final takes only TensorFlow"):
        enter("Norm", TORCH, "phase-2")


def test_a_new_limit_is_logged_and_spares_what_was_admitted(site):
    site.organize(tasks=["task_a"], public=["public"])
    user = site.member("A")
    admitted = site.upload(user, framework=TORCH)
    limit(site, TENSORFLOW)
    logged = site.read(audit_log, OPERATOR, "pgdl", Paging()).items[0].action
    assert logged.endswith("frameworks from tensorflow, torch to tensorflow.")
    site.work()
    site.act(confirm_change, site.propose(task_b="task_b"))
    site.work()
    with pytest.raises(Conflict, match="takes only TensorFlow"):
        rerun(site.platform, OPERATOR, admitted)
    (entry,) = site.leaderboard().entries
    assert (entry.framework, list(entry.tasks)) == (TORCH, ["task_a", "task_b"])


def test_a_phase_cannot_be_left_with_no_framework(site):
    conflict = f"takes only PyTorch, and float64 is for TensorFlow only.*{OBSTACLE}"
    with pytest.raises(Conflict, match=conflict):
        site.organize(tasks=["float64"], frameworks=["torch"])
    site.organize(tasks=["float64"])
    with pytest.raises(Conflict, match=conflict):
        limit(site, TORCH)


@pytest.mark.parametrize(
    ("public", "tried_on"), [(["float64", "public"], "public"), (["float64"], None)]
)
def test_the_trial_is_on_a_public_task_that_can_run_it_or_is_skipped(site, public, tried_on):
    site.organize(public=public)
    user = site.member("A")
    sent = [site.upload(user, framework=each) for each in (TORCH, TENSORFLOW)]
    site.work()
    reports = [site.report(user, each) for each in sent]
    assert [report.verdict for report in reports] == [Verdict.OK] * 2
    assert [report.trial and report.trial.task for report in reports] == [tried_on, "float64"]


def test_carrying_and_running_again_keep_the_framework(site):
    site.organize(final={"results": "live"})
    user = site.member("A")
    first = site.upload(user, content=MEASURE, framework=TORCH)
    site.upload(user, content=MEASURE, phase="phase-2")
    site.work()
    assert [each.obstacle for each in site.carry()] == [None]
    rerun(site.platform, OPERATOR, first)
    assert site.claim([TENSORFLOW]) is None
    assert {claim.submission_id for claim in iter(site.claim, None)} == {first, 3}


def test_the_best_entry_that_can_go_is_carried_in_place_of_one_that_cannot(site):
    site.organize(final={"results": "live", "max_submissions": 1})
    a, b = site.member("A"), site.member("B")
    best, picked = site.upload(a, framework=TORCH), site.upload(b, framework=TORCH)
    site.work()
    second = site.upload(a)
    site.work(lambda gap, number: number)
    actions.pick(site.platform, b, picked, is_picked=True)
    limit(site, TENSORFLOW, phase="phase-2")
    with pytest.raises(Conflict, match="Final takes only TensorFlow"):
        actions.pick(site.platform, a, best, is_picked=True)
    error = "Final takes only TensorFlow submissions, and this one is for PyTorch."
    found = {each.submission_id: each.obstacle for each in site.carry()}
    assert found == {best: error, second: None, picked: error}
    site.work()
    assert [entry.team for entry in site.leaderboard(phase="phase-2").entries] == ["Team A"]
