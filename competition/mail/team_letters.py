"""The messages to participants. Each is None if there is no longer anything to say.

Results are read as the reader's own pages read them, so a mail shows no more than those do.
"""

from datetime import datetime

from competition.access.roles import require_team, team_of
from competition.access.visibility import visibility_of
from competition.base.hidden_markdown import without_hidden_parts
from competition.base.text import format_utc
from competition.mail.letter import Letter, Occasion
from competition.results.leaderboard_pages import BoardPage, board_access
from competition.results.leaderboard_query import LeaderboardQuery
from competition.results.reports import Report, Step, report_submission
from competition.specs.methods import Method
from competition.tables import Announcement, Grant, Phase, Team
from competition.teams.methods import describe_details
from competition.teams.quota import deadline_of
from competition.teams.rules import has_rules_to_accept
from ingestion_program.contract.verdicts import Verdict


def approved(occasion: Occasion) -> Letter:
    text = f"The organizers have approved your registration in the team {_team(occasion).name}."
    return Letter("Your registration is approved", [text], occasion.page("team"))


def submission_finished(occasion: Occasion) -> Letter | None:
    report = _report(occasion)
    if report.verdict is None:
        return None
    start = f"Submission {report.id} ({report.name})"
    if report.verdict is not Verdict.OK:
        cost = "It counts against your quota." if report.uses_quota else "It cost no quota."
        text = [
            f"{start} ended with the verdict: {report.verdict.label}.",
            f"{report.advice} {cost}",
        ]
    elif report.score is not None:
        error = "" if report.standard_error is None else f" ± {report.standard_error:.2f}"
        text = [f"{start} scored {report.score:.2f}{error}."]
    elif report.step is Step.WITHHELD:
        text = [f"{start} ran on every model, but is not a step of the Ladder."]
    else:
        text = [f"{start} ran on every model. Its score is not shown yet."]
    return Letter(f"Submission {report.id} has finished", text, f"/submissions/{report.id}")


def announced(occasion: Occasion) -> Letter | None:
    news = occasion.session.get(Announcement, occasion.notice.subject_id)
    if news is None or news.competition_id != occasion.competition.id:
        return None
    text = without_hidden_parts(news.markdown).strip()
    return Letter(news.title, [text], occasion.page("announcements"))


def rules_changed(occasion: Occasion) -> Letter | None:
    if not has_rules_to_accept(occasion.session, occasion.reader, occasion.competition):
        return None
    text = "The organizers have changed the rules. Read and accept them before you upload again."
    return Letter("The rules have changed", [text], occasion.page("rules"))


def phase_rescored(occasion: Occasion) -> Letter | None:
    phase = _phase(occasion)
    if phase is None or not _sees_scores(occasion, phase):
        return None
    text = (
        f"The organizers are having submissions to {phase.title} scored again. "
        "This costs you no quota, and scores and ranks may change."
    )
    return Letter(f"{phase.title} is being rescored", [text], _leaderboard(occasion, phase))


def submission_rescored(occasion: Occasion) -> Letter | None:
    report = _report(occasion)
    if report.sealed:
        return None
    text = (
        f"The organizers have ordered a new run of submission {report.id} ({report.name}). "
        "This costs you no quota."
    )
    return Letter(f"Submission {report.id} runs again", [text], f"/submissions/{report.id}")


def team_judged(occasion: Occasion) -> Letter:
    return _judgement("Your team", _team(occasion).disqualified, occasion.page("team"))


def submission_judged(occasion: Occasion) -> Letter:
    report = _report(occasion)
    return _judgement(f"Submission {report.id}", report.disqualified, f"/submissions/{report.id}")


def deadline_near(occasion: Occasion) -> Letter | None:
    """Only for the teams whose own deadline is the one in the notice."""
    phase, team = _phase(occasion), team_of(occasion.session, occasion.reader, occasion.competition)
    closes = datetime.fromisoformat(occasion.notice.details["closes"])
    if phase is None or (team and team.disqualified):
        return None
    if not occasion.now < closes == _deadline(occasion, phase):
        return None
    text = [f"Uploads to {phase.title} must arrive before {format_utc(closes)}."]
    if missing := Method.merged(team.method if team else None).missing(
        occasion.competition.required_details
    ):
        text.append(
            f"Before the results, the organizers ask for {describe_details(missing)}. "
            "Give that on your team's page."
        )
    return Letter(f"{phase.title} closes soon", text, _uploads(occasion, phase))


def deadline_moved(occasion: Occasion) -> Letter | None:
    return _new_deadline(occasion, _phase(occasion))


def deadline_extended(occasion: Occasion) -> Letter | None:
    return _new_deadline(
        occasion, occasion.session.get_one(Grant, occasion.notice.subject_id).phase
    )


def results_published(occasion: Occasion) -> Letter | None:
    phase = _phase(occasion)
    if phase is None or not phase.is_published:
        return None
    session, slug = occasion.session, occasion.competition.slug
    access = board_access(session, occasion.reader, slug, phase.slug, as_participant=True)
    page = BoardPage(session, access, LeaderboardQuery(per_page=1))
    board = page.board
    is_revision = len(board.revisions) > 1
    subject = f"The results of {phase.title} are {'revised' if is_revision else 'published'}"
    text = [f"{subject}.", *([board.revisions[-1].reason] if is_revision else [])]
    if rank := page.own_rank:
        ranked = board.ranked
        score = ranked[rank - 1].score
        text.append(f"Your team is number {rank} of {len(ranked)}, with a score of {score:.2f}.")
    return Letter(subject, text, _leaderboard(occasion, phase))


def _judgement(subject: str, reason: str | None, path: str) -> Letter:
    if reason:
        return Letter(f"{subject} is disqualified", [f"The organizers' reason: {reason}"], path)
    return Letter(
        f"{subject} is reinstated", ["The organizers have ended its disqualification."], path
    )


def _new_deadline(occasion: Occasion, phase: Phase | None) -> Letter | None:
    if phase is None or not phase.takes_uploads:
        return None
    closes = _deadline(occasion, phase)
    if closes is None:
        text = f"{phase.title} no longer has a deadline."
    else:
        tense = "closes" if occasion.now < closes else "closed"
        text = f"For you, {phase.title} {tense} on {format_utc(closes)}."
    return Letter(f"The deadline of {phase.title} has moved", [text], _uploads(occasion, phase))


def _team(occasion: Occasion) -> Team:
    return require_team(occasion.session, occasion.reader, occasion.competition)


def _phase(occasion: Occasion) -> Phase | None:
    return next(
        (p for p in occasion.competition.phases if p.id == occasion.notice.subject_id), None
    )


def _report(occasion: Occasion) -> Report:
    submission_id = occasion.notice.subject_id or 0
    return report_submission(occasion.session, occasion.reader, submission_id, as_participant=True)


def _sees_scores(occasion: Occasion, phase: Phase) -> bool:
    return visibility_of(occasion.session, occasion.reader, phase, as_participant=True).sees_scores


def _deadline(occasion: Occasion, phase: Phase) -> datetime | None:
    team = team_of(occasion.session, occasion.reader, occasion.competition)
    return deadline_of(occasion.session, team, phase) if team else phase.closes_at


def _leaderboard(occasion: Occasion, phase: Phase) -> str:
    return occasion.page(f"phases/{phase.slug}/leaderboard")


def _uploads(occasion: Occasion, phase: Phase) -> str:
    return occasion.page(f"phases/{phase.slug}/submissions")
