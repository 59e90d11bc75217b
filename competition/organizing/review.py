"""The leading teams' code, for organizers to read before they name winners."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy.orm import Session

from competition.access.audit import audited_transaction
from competition.access.lookup import phase_of
from competition.access.roles import OPERATOR, organized_phase
from competition.base.csv_export import to_csv
from competition.base.download import Download, Member, zipped
from competition.base.errors import Conflict
from competition.infrastructure.platform import Platform
from competition.organizing.identical import identical_programs
from competition.results.authors import authors_of
from competition.results.entries import Entry
from competition.results.leaderboard import leaderboard
from competition.specs.fields import Count, StrictModel
from competition.specs.methods import Method, MethodDetail
from competition.tables import (
    Competition,
    Phase,
    Submission,
    Team,
    User,
)
from competition.teams.methods import describe_details

NEAR_PERFECT = 90
"""A score on a task that suggests knowledge of the answers."""


_MOST_LISTED = 20


class Shortlist(StrictModel):
    """How many of the leading teams to review."""

    top: Count = 10


@dataclass(frozen=True)
class Author:
    name: str
    email: str


@dataclass(frozen=True)
class Finalist(Entry):
    """A team's best entry with its authors. `is_near_perfect`: a task reached `NEAR_PERFECT`.

    `same_program_as` names the other teams that sent it too, and `missing_details` is what the
    organizers require of its method and it lacks.
    """

    is_near_perfect: bool
    authors: list[Author]
    same_program_as: list[str]
    missing_details: list[MethodDetail]


def finalists(session: Session, viewer: User, slug: str, phase_slug: str) -> list[Finalist]:
    """Each team's best entry, best first, and then those of the teams that have no rank."""
    phase = organized_phase(session, viewer, slug, phase_slug)
    entries = leaderboard(session, viewer, phase).entries
    senders = {
        each.submission_id: group.teams
        for group in identical_programs(session, viewer, slug)
        for each in group.submissions
    }
    authors = authors_of(session, [entry.submission_id or 0 for entry in entries])
    return [
        Finalist(
            **vars(entry),
            is_near_perfect=any((score or 0) >= NEAR_PERFECT for score in entry.tasks.values()),
            authors=[Author(user.name, user.email) for user in authors[entry.submission_id or 0]],
            same_program_as=[
                t for t in senders.get(entry.submission_id or 0, ()) if t != entry.team
            ],
            missing_details=_missing_details(phase.competition, entry),
        )
        for entry in entries
    ]


def require_details(session: Session, phase: Phase) -> None:
    """Raise if a ranked entry lacks a detail that the organizers require before the results."""
    competition = phase.competition
    entries = leaderboard(session, OPERATOR, phase).ranked if competition.required_details else []
    lacking = [
        f"{entry.team} lacks {describe_details(missing)}"
        for entry in entries
        if (missing := _missing_details(competition, entry))
    ]
    if lacking:
        rest = f"; and {len(lacking) - _MOST_LISTED} more" if len(lacking) > _MOST_LISTED else ""
        raise Conflict(
            f"The results wait for details of the methods: {'; '.join(lacking[:_MOST_LISTED])}"
            f"{rest}. Ask those teams, or require less under Settings."
        )


def _missing_details(competition: Competition, entry: Entry) -> list[MethodDetail]:
    is_required = entry.rank and entry.rank <= (competition.required_of_first or entry.rank)
    return entry.method.missing(competition.required_details) if is_required else []


def download_finalists(
    platform: Platform, actor: User, slug: str, phase_slug: str, top: int
) -> Download:
    """The code of the first `top` teams that have a rank, with an index."""
    members: list[Member] = []
    rows = []
    with audited_transaction(platform, actor, slug) as transaction:
        phase = phase_of(transaction.competition, phase_slug)
        ranked = [
            each for each in finalists(transaction.session, actor, slug, phase_slug) if each.rank
        ]
        for entry in ranked[:top]:
            flag = "-near-perfect" if entry.is_near_perfect else ""
            name = f"rank-{entry.rank}-submission-{entry.submission_id}{flag}.zip"
            digest = transaction.session.get_one(Submission, entry.submission_id).digest
            members.append((name, platform.store.stream(digest)))
            members_now = transaction.session.get_one(Team, entry.team_id).members
            people = [
                _listing(entry.authors),
                _listing(m.user for m in members_now if m.is_approved),
            ]
            about = (entry.rank, entry.team, entry.score, entry.is_near_perfect)
            method = entry.method.model_dump().values()
            rows.append(
                (*about, name, entry.framework, *people, *method, "; ".join(entry.same_program_as))
            )
        transaction.record(f"Downloaded the code of the first {len(rows)} in {phase.title}.")
    header = ("rank", "team", "score", "near_perfect", "file", "framework", "authors", "members")
    index = to_csv((*header, *Method.model_fields, "same_program_as"), rows)
    return zipped(f"{slug}-{phase_slug}-finalists.zip", [("index.csv", [index]), *members])


def _listing(people: Iterable[Author | User]) -> str:
    return "; ".join(f"{person.name} <{person.email}>" for person in people)
