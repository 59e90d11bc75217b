"""Takes addresses and teams' names out of the text of the audit log and revisions' reasons."""

import re
from collections.abc import Iterable
from itertools import filterfalse

from sqlalchemy import ColumnElement, or_, select, update
from sqlalchemy.orm import Session, undefer

from competition.access.team_sentences import TeamSentence
from competition.tables import AuditEntry, Phase, PublishedRanking, Team, User

# A name may be any words, so it is replaced only where the site's own sentences have one.
_AROUND_A_NAME = [around for sentence in TeamSentence for around in sentence.around_names()]
# It names nobody, and could not be told from the submission in "Reinstated submission 5."
_SUBMISSION = re.compile(r"submission \d+")


def remove_team_names(session: Session, team: Team, replacement: str) -> None:
    """Replace its present and former names, except one that another team has or had too."""
    others = select(Team).filter_by(competition_id=team.competition_id).where(Team.id != team.id)
    taken = {
        name
        for other in session.scalars(others.options(undefer(Team.former_names)))
        for name in (other.name, *other.former_names)
    }
    names = set(filterfalse(_SUBMISSION.fullmatch, (team.name, *team.former_names))) - taken
    if not names:
        return
    any_name = _any_of(names | {each for each in taken if any(name in each for name in names)})
    patterns = [
        re.compile(f"^({before})({any_name})(?={after})", re.MULTILINE)
        for before, after in _AROUND_A_NAME
    ]

    def without_names(text: str) -> str:
        for pattern in patterns:
            text = pattern.sub(lambda m: m[1] + replacement if m[2] in names else m[0], text)
        return text

    entries = select(AuditEntry).filter_by(competition_id=team.competition_id)
    for entry in session.scalars(entries.where(_mentions(names))):
        entry.action = without_names(entry.action)
    for phase in team.competition.phases:
        phase.revision_reason = phase.revision_reason and without_names(phase.revision_reason)
    rankings = select(PublishedRanking).join(Phase).filter_by(competition_id=team.competition_id)
    for ranking in session.scalars(rankings):
        ranking.reason = without_names(ranking.reason)


def remove_addresses(session: Session, emails: set[str], replacement: str) -> None:
    """Replace these addresses in every audit log, except one that is someone else's by now."""
    emails = emails.difference(session.scalars(select(User.email).where(User.email.in_(emails))))
    session.execute(
        update(AuditEntry).where(AuditEntry.actor.in_(emails)).values(actor=replacement)
    )
    pattern = re.compile(rf"(?<= )(?:{_any_of(emails)})(?![\w-]|\.\w)")
    for entry in session.scalars(select(AuditEntry).where(_mentions(emails))):
        entry.action = pattern.sub(replacement, entry.action)


def _mentions(texts: Iterable[str]) -> ColumnElement[bool]:
    return or_(*(AuditEntry.action.contains(text, autoescape=True) for text in texts))


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
