"""The leading teams' code, for organizers to read before they name winners."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from competition.access.audit import audited_transaction
from competition.access.lookup import phase_of
from competition.access.roles import organized_phase
from competition.base.csv_export import to_csv
from competition.base.download import Download, Member, zipped
from competition.infrastructure.platform import Platform
from competition.results.authors import authors_of
from competition.results.entries import Entry
from competition.results.leaderboard import leaderboard
from competition.specs.competition import Count, StrictModel
from competition.tables import (
    Submission,
    User,
)

NEAR_PERFECT = 90
"""A score on a task that suggests knowledge of the answers."""


class Shortlist(StrictModel):
    """How many of the leading teams to review."""

    top: Count = 10


@dataclass(frozen=True)
class Author:
    name: str
    email: str


@dataclass(frozen=True)
class Finalist(Entry):
    """A team's best entry with its authors. `is_near_perfect`: a task reached `NEAR_PERFECT`."""

    is_near_perfect: bool
    authors: list[Author]


def finalists(session: Session, viewer: User, slug: str, phase_slug: str) -> list[Finalist]:
    """Each team's best entry, best first, and then those of the teams that have no rank."""
    entries = leaderboard(
        session, viewer, organized_phase(session, viewer, slug, phase_slug)
    ).entries
    authors = authors_of(session, [entry.submission_id or 0 for entry in entries])
    return [
        Finalist(
            **vars(entry),
            is_near_perfect=any((score or 0) >= NEAR_PERFECT for score in entry.tasks.values()),
            authors=[Author(user.name, user.email) for user in authors[entry.submission_id or 0]],
        )
        for entry in entries
    ]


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
            authors = "; ".join(f"{author.name} <{author.email}>" for author in entry.authors)
            about = (entry.rank, entry.team, entry.score, entry.is_near_perfect)
            rows.append((*about, name, entry.framework, authors))
        transaction.record(f"Downloaded the code of the first {len(rows)} in {phase.title}.")
    header = ("rank", "team", "score", "near_perfect", "file", "framework", "authors")
    index = to_csv(header, rows)
    return zipped(f"{slug}-{phase_slug}-finalists.zip", [("index.csv", [index]), *members])
