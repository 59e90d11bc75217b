import shutil
from datetime import timedelta

import pytest
from sqlalchemy import Engine, event, update

from competition.access.roles import OPERATOR
from competition.organizing import entrants, judging
from competition.statistics.refreshing import refresh_statistics
from competition.tables import Evaluation, TaskRun
from competition.tasks import changes
from competition.upgrade.opening import open_platform
from scoring_program.analysis import analyse_submission
from tasks_data.reference import read_reference
from tests.support.scores import add_entry, finish_run, sweep_all, wide_site, wide_task_files
from tests.support.site import NOON, only_on

__all__ = ["wide_site", "wide_task_files"]

HOUR = timedelta(hours=1)


@pytest.fixture
def site(wide_site):
    """A and B are nearly alike, C is far behind, and D knows nothing. Each beat those before."""
    wide_site.organize(tasks=("task_a", "task_b"))
    for hours, (letter, noise) in enumerate({"D": 1000, "C": 0.8, "B": 0.11, "A": 0.1}.items()):
        add_entry(wide_site, wide_site.member(letter), noise, now=NOON + hours * HOUR)
    sweep_all(wide_site)
    return wide_site


def ranges(site):
    return {e.team[-1]: (e.best_rank, e.worst_rank) for e in site.leaderboard().entries}


def records(site):
    return "".join(record.team[-1] for record in site.leaderboard().records)


@only_on("sqlite")
def test_the_board_says_who_can_be_told_apart_and_who_is_no_better_than_chance(site):
    assert ranges(site) == {"A": (1, 2), "B": (1, 2), "C": (3, 3), "D": (4, 4)}
    entries = site.leaderboard().entries
    assert [entry.ties_leader for entry in entries] == [True, True, False, False]
    assert [entry.within_chance for entry in entries] == [False, False, False, True]
    assert records(site) == "DCBA"


@only_on("sqlite")
def test_the_site_and_the_command_line_agree_and_only_organizers_get_every_digit(site):
    user = site.member("E")
    submission_id = site.upload(user)
    site.work(lambda gap, number: gap + number / 100)
    references = {name: read_reference(task.reference) for name, task in site.task_files.items()}
    values = {
        name: {
            model: gap + n / 100
            for n, (model, gap) in enumerate(zip(r.models, r.gaps, strict=True))
        }
        for name, r in references.items()
    }
    local = analyse_submission(references, values)
    expected = [local.standard_error, local.chance_95]
    expected += [task.standard_error for task in local.tasks.values()]
    expected += [task.chance_95 for task in local.tasks.values()]

    def figures(viewer):
        report = site.report(viewer, submission_id)
        by_task = [*report.task_standard_errors.values(), *report.task_chance_95.values()]
        return [report.standard_error, report.chance_95, *by_task]

    assert figures(OPERATOR) == pytest.approx(expected, abs=1e-12)
    assert figures(user) == [round(figure, 2) for figure in expected]
    assert site.report(user, submission_id).worst_task == local.worst_task


def test_ranges_and_records_follow_disqualifications_and_are_never_stale(site):
    leader, second, *_ = site.leaderboard(OPERATOR).entries
    site.act(entrants.disqualify_team, leader.team_id, "Copied")
    assert set(ranges(site).values()) == {(None, None)}
    assert records(site) == "DCB"
    sweep_all(site)
    assert ranges(site) == {"B": (1, 1), "C": (2, 2), "D": (3, 3)}
    site.act(entrants.reinstate_team, leader.team_id)
    judging.disqualify(site.platform, OPERATOR, second.submission_id, "Copied")
    sweep_all(site)
    assert ranges(site) == {"A": (1, 1), "C": (2, 2), "D": (3, 3)}
    assert records(site) == "DCA"


def test_ranges_follow_a_rerun(site):
    third = site.leaderboard(OPERATOR).entries[2].submission_id
    judging.rerun(site.platform, OPERATOR, third)
    finish_run(site, third, 0.105)
    sweep_all(site)
    assert ranges(site) == {"A": (1, 3), "B": (1, 3), "C": (1, 3), "D": (4, 4)}


@only_on("sqlite")
def test_errors_and_chance_follow_a_change_of_tasks(site):
    before = site.leaderboard()
    site.act(changes.confirm_change, site.act(changes.propose_withdrawal, 2))
    assert site.leaderboard().chance_95 is None
    sweep_all(site)
    after = site.leaderboard()
    assert after.chance_95 == after.task_chance_95["task_a"] > before.chance_95
    errors = [(e.standard_error, e.task_standard_errors["task_a"]) for e in after.entries]
    assert [overall == of_task is not None for overall, of_task in errors] == [True] * 4
    assert ranges(site)["A"] == (1, 2)


def forget_statistics(site):
    with site.platform.writing() as session:
        session.execute(update(Evaluation).values(standard_error=None))
        session.execute(update(TaskRun).values(standard_error=None, influence=None))


def test_scores_from_before_the_statistics_get_them_when_the_site_opens(site):
    before = site.leaderboard(OPERATOR)
    forget_statistics(site)
    sweep_all(site)
    assert site.leaderboard().entries[0].standard_error is None
    open_platform(site.platform.settings).close()
    sweep_all(site)
    assert site.leaderboard(OPERATOR) == before


@only_on("sqlite")
def test_a_store_that_is_away_costs_no_score_and_stops_no_start_or_sweep(site):
    scores = [entry.score for entry in site.leaderboard().entries]
    forget_statistics(site)
    shutil.rmtree(site.platform.settings.store_url.removeprefix("file://").replace("%20", " "))
    open_platform(site.platform.settings).close()
    sweep_all(site)
    assert [entry.score for entry in site.leaderboard().entries] == scores
    assert set(ranges(site).values()) == {(None, None)}


def statements_of(action):
    """On any engine, as readers may have their own."""
    statements = []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    action()
    event.remove(Engine, "before_cursor_execute", note)
    assert statements
    return statements


def test_a_refresh_with_nothing_new_writes_nothing(site):
    statements = statements_of(lambda: refresh_statistics(site.platform))
    assert all(statement.startswith("SELECT") for statement in statements)


@only_on("sqlite")
def test_more_teams_take_no_more_queries(site):
    before = len(statements_of(site.leaderboard))
    for letter in "EFG":
        add_entry(site, site.member(letter), 1)
    sweep_all(site)
    assert len(statements_of(site.leaderboard)) == before
