from datetime import timedelta

from sqlalchemy import update

from competition.tables import Evaluation
from ingestion_program.contract.verdicts import Verdict
from tests.support.site import NOON

HOUR = timedelta(hours=1)


def ranking_of(board):
    return [(row.rank, row.team, row.score) for row in board.rows]


def test_a_team_is_ranked_by_its_best_and_a_baseline_not_at_all(site):
    site.organize()
    a, b = site.member("A"), site.member("B")
    site.upload(b, NOON)
    site.baseline("Oracle")
    site.work()
    site.upload(a, NOON + HOUR)
    site.upload(b, NOON + HOUR)
    site.baseline("Constant")
    site.work(lambda gap, number: 0.0)
    site.upload(site.member("C"))
    site.answer(site.claim(), Verdict.CRASHED)
    board = site.leaderboard(a)
    assert ranking_of(board) == [
        (1, "Team B", 100),
        (None, "Oracle", 100),
        (2, "Team A", 0),
        (None, "Constant", 0),
    ]
    assert [row.team for row in board.rows if row.is_own] == ["Team A"]


def test_the_earlier_upload_wins_a_tie_and_repeating_it_loses_nothing(site):
    site.organize()
    a, b = site.member("A"), site.member("B")
    site.upload(a, NOON + HOUR)
    site.upload(b, NOON)
    site.upload(b, NOON + 2 * HOUR)
    site.work()
    assert [(row.team, row.submitted_at) for row in site.leaderboard().entries] == [
        ("Team B", NOON),
        ("Team A", NOON + HOUR),
    ]


def test_digits_that_nobody_sees_decide_the_rank(site):
    site.organize()
    scores = {site.upload(site.member("A")): 6.251, site.upload(site.member("B")): 6.252}
    site.work()
    with site.platform.writing() as session:
        for submission, score in scores.items():
            session.execute(
                update(Evaluation).filter_by(submission_id=submission).values(score=score)
            )
    assert ranking_of(site.leaderboard()) == [(1, "Team B", 6.25), (2, "Team A", 6.25)]
