"""The pages' charts. Each is drawn from what its page shows, and from nothing else."""

from collections.abc import Sequence

from markupsafe import Markup

from competition.results.entries import Entry
from competition.results.history import Attempt, History
from competition.results.leaderboard import Leaderboard
from competition.results.phase_comparison import Shift
from scoring_program.charts import scores
from scoring_program.charts.plot import COLOURS
from scoring_program.charts.scores import Interval, ReferenceLines

MAX_SLOPES = 12

baseline_kind = scores.baseline_kind


def references(board: Leaderboard) -> ReferenceLines:
    """A chart's reference lines: chance, and as many of the best baselines as there are colours."""
    baselines = [(row.team, row.score or 0) for row in board.baselines if not row.is_outdated]
    return ReferenceLines(board.chance_95, baselines[:COLOURS])


def team_intervals(board: Leaderboard, rows: Sequence[Entry]) -> Markup:
    ranked = sorted((row for row in rows if row.rank), key=lambda row: row.rank or 0)
    entries = [
        Interval(str(row.rank), row.team, row.score or 0, row.standard_error, _kind(row))
        for row in ranked
    ]
    return scores.intervals(entries, references(board), "Rank")


def _kind(row: Entry) -> str:
    return "own" if row.is_own else "lead" if row.ties_leader else "rest"


def board_progress(board: Leaderboard) -> Markup:
    records = [(record.submitted_at, record.team, record.score) for record in board.records]
    until = max(row.last_upload_at or row.submitted_at for row in board.entries)
    return scores.best_over_time(records, until, references(board))


def attempt_intervals(history: History, attempts: Sequence[Attempt]) -> Markup:
    entries = [
        Interval(f"#{a.id}", a.name, a.score, a.standard_error, "lead" if a.is_record else "rest")
        for a in reversed(attempts)
        if a.score is not None and not a.is_outdated
    ]
    return scores.intervals(entries, ReferenceLines(history.chance_95), "Submission")


def team_progress(history: History) -> Markup:
    until = history.submissions[-1].submitted_at
    return scores.best_over_time(history.records, until, ReferenceLines(history.chance_95))


def phase_slopes(shifts: Sequence[Shift], before: str, after: str) -> Markup:
    rows = [(s.team, s.before.score or 0, s.after.score or 0) for s in shifts[:MAX_SLOPES]]
    return scores.slopes(rows, (before, after))
