"""Changes of tasks and runtimes in a random order, each before the last one's rescoring is over."""

import random

import pytest
from sqlalchemy import select

from competition.access.roles import OPERATOR, visible_phase
from competition.base.pin import Pin
from competition.infrastructure.database import begin_snapshot
from competition.organizing.closing import scores_obstacle
from competition.organizing.repinning import change_runtime
from competition.queue.advancing import advance_rescoring
from competition.queue.checks import claim_check
from competition.results.leaderboard_pages import BoardPage, board_access
from competition.results.leaderboard_query import LeaderboardQuery
from competition.specs.manifest import Manifest
from competition.tables import ChangeState, Submission
from competition.tasks import changes
from ingestion_program.contract.verdicts import Verdict
from tests.competition.tasks.test_changes import find, task_id
from tests.competition.tasks.test_long_changes import small_batches
from tests.support.site import ON_CPU, ON_H100, profiles_of

__all__ = ["small_batches"]


def value_of(submission_id, weights, runtime):
    """What a submission gives on a model, or None where it fails."""
    rng = random.Random(f"{submission_id} {weights} {runtime.get('gpu')}")
    return None if rng.random() < 0.02 else rng.random()


class Actions:
    def __init__(self, site, rng):
        self.site, self.rng, self.runtime = site, rng, ON_CPU
        self.tasks = {name: site.manifest(name) for name in ("task_a", "task_b")}
        self.users = [site.member(letter) for letter in "ABC"]

    def upload(self):
        with self.site.platform.reading() as session:
            accepted = visible_phase(session, None, "pgdl", "phase-1").accepted_frameworks
        framework = self.rng.choice(accepted)
        self.site.upload(self.rng.choice(self.users), framework=framework)

    def replace_task(self):
        """One model may get other weights, and the task may come to rule out PyTorch."""
        name = self.rng.choice(list(self.tasks))
        content, model = self.tasks[name], f"model_{self.rng.randrange(2)}"
        files = content.models[model].model_copy(update={"weights": self.rng.choice("ab") * 64})
        obstacles = ["It has a layer of Keras alone."] if self.rng.random() < 0.2 else []
        changed = {"models": {**content.models, model: files}, "torch_obstacles": obstacles}
        change_id = self.site.act(changes.propose_path, "phase-1", "/srv/tasks")
        platform, revision = self.site.platform, {name: content.model_copy(update=changed)}
        changes.record_check_result(platform, claim_check(platform), revision, [])
        if find(self.site, change_id).state is ChangeState.READY:
            self.site.act(changes.confirm_change, change_id)

    def withdraw_task(self):
        if len(names := self.site.leaderboard().tasks) > 1:
            key = task_id(self.site, self.rng.choice(names))
            self.site.act(changes.confirm_change, self.site.act(changes.propose_withdrawal, key))

    def change_runtime(self):
        self.runtime = ON_H100 if self.runtime is ON_CPU else ON_CPU
        self.site.act(change_runtime, "phase-1", Pin().filled(*profiles_of(runtime=self.runtime)))

    def advance(self):
        return advance_rescoring(self.site.platform)

    def run_models(self, most=10):
        for done in range(most):
            if not (claim := self.site.claim(runtime=self.runtime)):
                return done
            value = value_of(claim.submission_id, claim.model.weights, self.runtime)
            verdict = Verdict.EXCEPTION if value is None else Verdict.OK
            self.site.answer(claim, verdict, value, self.runtime)
        return most

    def finish(self):
        while self.run_models() or self.advance():
            pass


def leaderboard_page(site, *, is_cached):
    with site.platform.reading() as session:
        if is_cached:
            begin_snapshot(session)
        page = BoardPage(
            session, board_access(session, None, "pgdl", "phase-1"), LeaderboardQuery()
        )
        return page.board, page.rows


def check_result(submission, runtime):
    """It is what a new upload of the same files would get."""
    official, versions = submission.official, [t.version for t in submission.phase.scored_tasks]
    if submission.framework not in submission.phase.accepted_frameworks:
        assert official.score is None
        return
    expected = {
        (version.id, model): value_of(submission.id, files.weights, runtime)
        for version in versions
        for model, files in Manifest(**version.manifest).models.items()
    }
    if None in expected.values():
        assert official.verdict is Verdict.EXCEPTION
        return
    assert expected == {
        (run.task_version_id, model.model): model.value
        for run in official.task_runs
        for model in run.model_runs
    }
    assert (official.verdict, official.outdated_at) == (Verdict.OK, None)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_every_result_ends_as_that_of_a_new_upload_and_no_cached_page_is_stale(site, seed):
    site.organize(tasks=["task_a", "task_b"])
    rng = random.Random(seed)
    actions = Actions(site, rng)
    for _ in range(4):
        actions.upload()
    actions.finish()
    steps = [actions.upload, actions.replace_task, actions.withdraw_task, actions.change_runtime]
    for step in rng.choices(
        [*steps, actions.advance, actions.run_models], [1, 3, 1, 2, 3, 4], k=25
    ):
        step()
        assert leaderboard_page(site, is_cached=True) == leaderboard_page(site, is_cached=False)
    actions.finish()

    with site.platform.reading() as session:
        assert not scores_obstacle(session, visible_phase(session, OPERATOR, "pgdl", "phase-1"))
        for submission in session.scalars(select(Submission)):
            check_result(submission, actions.runtime)
