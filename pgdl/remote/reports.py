"""Prints the site's responses. Names and logs are untrusted, so control codes are escaped."""

import json
import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import click

from api_models.accounts import Quota
from api_models.leaderboards import Entry, Leaderboard
from api_models.submissions import RunReport, SubmissionSummary
from ingestion_program.contract.limits import MB
from ingestion_program.contract.verdicts import Verdict
from pgdl.client import Submission
from pgdl.terminal import echo, print_table, rank_range, with_error

_NO_WORKER = "No worker is running at the moment."
_STEPS = {"pending": "being compared", "withheld": "not a step"}


def show_progress(states: Iterable[Submission]) -> Submission:
    """Print each change on standard error, and return the last state."""
    last_line = ""
    has_shown_trial = False
    for submission in states:
        if submission.trial and not has_shown_trial:
            echo(_describe_trial(submission.trial), err=True)
            has_shown_trial = True
        if not submission.verdict and (line := _describe(submission)) != last_line:
            echo(last_line := line, err=True)
    return submission


def show_submission(submission: Submission, *, as_json: bool, with_trial: bool = True) -> None:
    if as_json:
        click.echo(json.dumps(submission.model_dump(mode="json")))
        return
    if submission.trial and with_trial:
        echo(_describe_trial(submission.trial))
    echo(_describe(submission))
    echo(f"Framework: {submission.framework.label}")
    if submission.authors:
        echo(f"Authors: {', '.join(submission.authors)}")
    if note := _staleness_note(submission):
        echo(f"It was {note}.")
    if submission.disqualified:
        echo(f"Disqualified: {submission.disqualified}")
    if submission.score is not None:
        _show_scores(submission, submission.score)
    elif submission.step == "pending":
        echo("It is being compared with your last step on the Ladder.")
    elif submission.step:
        echo(
            "It did not beat your last step on the Ladder by more than the noise, "
            "so its score stays hidden until the organizers publish the results."
        )
    elif submission.verdict is Verdict.OK:
        echo("Its score is sealed until the organizers publish it.")
    elif submission.verdict:
        cost = "It counts against your quota." if submission.uses_quota else "It cost no quota."
        echo(f"{submission.advice} {cost}")


def show_status(
    phase: str, quota: Quota, submissions: Sequence[SubmissionSummary], *, as_json: bool
) -> None:
    if as_json:
        listed = [submission.model_dump(mode="json") for submission in submissions]
        click.echo(json.dumps({"quota": quota.model_dump(mode="json"), "submissions": listed}))
        return
    lines = [
        f"{quota.team} in {phase}",
        f"Left in all: {'no limit' if quota.left is None else quota.left}",
    ]
    if quota.left_today is not None:
        lines.append(f"Left today: {quota.left_today}, renewed at {_time(quota.renews_at)}")
    if quota.accepted_frameworks:
        lines.append(f"Frameworks: {', '.join(each.label for each in quota.accepted_frameworks)}")
    if quota.obstacle:
        lines.append(quota.obstacle)
    elif quota.closes_at:
        lines.append(f"Closes at {_time(quota.closes_at)}")
    if quota.waiting_reason:
        lines.append(quota.waiting_reason)
    echo("\n".join(lines if quota.worker_is_alive else [*lines, _NO_WORKER]))
    rows = [
        (
            f"#{each.id}",
            each.name,
            ", ".join(filter(None, (_state(each), _staleness_note(each)))),
            each.framework.label,
            _time(each.submitted_at),
            _STEPS.get(each.step or "", "")
            if each.score is None
            else with_error(each.score, each.standard_error),
        )
        for each in submissions
    ]
    if rows:
        print_table(["ID", "Name", "State", "Framework", "Uploaded", "Score"], rows, words=5)


def show_leaderboard(phase: str, board: Leaderboard, *, as_json: bool) -> None:
    labels = [str(each.rank or "-") for each in board.entries] + ["baseline"] * len(board.baselines)
    entries = sorted(
        zip(labels, [*board.entries, *board.baselines], strict=True),
        key=lambda row: _sort_key(row[1]),
    )
    if as_json:
        click.echo(json.dumps(board.model_dump(mode="json")))
    elif not entries:
        echo(f"The results of {phase} are sealed." if board.sealed else f"No score in {phase} yet.")
    else:
        rows = [
            (
                label,
                entry.team,
                "" if entry.score is None else with_error(entry.score, entry.standard_error),
                rank_range(entry.best_rank, entry.worst_rank),
                *(
                    "" if entry.tasks.get(task) is None else f"{entry.tasks[task]:.2f}"
                    for task in board.tasks
                ),
                entry.framework.label,
                _entry_note(entry),
            )
            for label, entry in entries
        ]
        header = ["Rank", "Team", "Score", "Could rank", *board.tasks, "Framework", ""]
        print_table(header, rows, words=2)
        if board.chance_95 is not None:
            echo(f"Chance reaches {board.chance_95:.2f}.", err=True)
        if board.ladder:
            echo("These are the teams' last steps on the Ladder.", err=True)
    if not as_json:
        _show_revisions(board)


def _sort_key(entry: Entry) -> float:
    """Best first. An outdated entry without a rank comes last."""
    return math.inf if entry.is_outdated and not entry.rank else -(entry.score or 0)


def _show_revisions(board: Leaderboard) -> None:
    for each in board.revisions:
        echo(f"Revision {each.number}, {_time(each.created_at)}: {each.reason}", err=True)
    if board.is_being_revised:
        echo("Some entries are being scored again, so a revision may follow.", err=True)


def _staleness_note(scored: Entry | SubmissionSummary) -> str:
    if scored.is_outdated:
        return "scored on outdated tasks"
    return "scored on another runtime" if scored.runtime_differs else ""


def _entry_note(entry: Entry) -> str:
    if note := _staleness_note(entry):
        return note
    if entry.within_chance:
        return "no better than chance"
    return "level with the leader" if entry.ties_leader and entry.rank != 1 else ""


def _show_scores(submission: Submission, average: float) -> None:
    errors, levels = submission.task_standard_errors, submission.task_chance_95
    figures = [(n, score, errors.get(n), levels.get(n)) for n, score in submission.tasks.items()]
    figures.append(("Average", average, submission.standard_error, submission.chance_95))
    rows = [
        (name, with_error(score, error), "" if chance is None else f"{chance:.2f}")
        for name, score, error, chance in figures
    ]
    print_table(["Task", "Score", "Chance"], rows)
    if submission.within_chance:
        echo("The average is no better than chance.")


def _describe(submission: Submission) -> str:
    line = f"#{submission.id} {submission.name}: {_state(submission)}"
    if submission.queue_place:
        line += f", number {submission.queue_place}"
    if submission.progress:
        line += f", {submission.progress:.0%} done"
    return f"{line}. {submission.waiting_reason}" if submission.waiting_reason else f"{line}."


def _describe_trial(trial: RunReport) -> str:
    seconds = f"{trial.seconds or 0:.1f} of {trial.time_limit_seconds:g} s"
    memory = f"{(trial.peak_memory_bytes or 0) / MB:,.0f} of {trial.memory_limit_mb:,} MB"
    heading = f"Trial on a public model: {trial.verdict.label}, using {seconds} and {memory}."
    return "\n".join(filter(None, (heading, trial.log.rstrip(), trial.error.rstrip())))


def _state(submission: SubmissionSummary) -> str:
    return (
        submission.verdict.label
        if submission.verdict
        else submission.state.replace("_", " ").capitalize()
    )


def _time(instant: datetime) -> str:
    return f"{instant.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
