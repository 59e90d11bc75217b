"""For each event: who is told, under which topic, and by which message."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Select, select

from competition.access.roles import is_visible
from competition.accounts.preferences import TOPIC_LABELS, unsubscribe_path
from competition.infrastructure.mail import Message
from competition.mail import account_letters, organizer_letters, readers, team_letters
from competition.mail.letter import Letter, Occasion
from competition.tables import Event, MutedTopic, Notice, Topic


@dataclass(frozen=True)
class Rule:
    """A message with no `topic` cannot be declined. One that `is_merged` has a pause between two
    of its kind, and then stands for all the events of that pause.
    """

    topic: Topic | None
    readers: Callable[[Notice], Select[str]]
    write: Callable[[Occasion], Letter | None]
    is_merged: bool = False


RULES = {
    Event.ACCOUNT_LINK: Rule(None, readers.addressee, account_letters.account_link),
    Event.ADDRESS_LINK: Rule(None, readers.addressee, account_letters.address_link),
    Event.ADDRESS_CHANGED: Rule(None, readers.addressee, account_letters.address_changed),
    Event.INVITED: Rule(Topic.INVITATIONS, readers.invitee, account_letters.invited),
    Event.APPROVAL_ASKED: Rule(
        Topic.REGISTRATION, readers.organizers, organizer_letters.approval_asked, is_merged=True
    ),
    Event.APPROVED: Rule(Topic.REGISTRATION, readers.one_member, team_letters.approved),
    Event.SUBMISSION_FINISHED: Rule(
        Topic.SUBMISSIONS, readers.team_of_submission, team_letters.submission_finished
    ),
    Event.ANNOUNCED: Rule(Topic.ANNOUNCEMENTS, readers.members_and_invited, team_letters.announced),
    Event.RULES_CHANGED: Rule(
        Topic.ANNOUNCEMENTS, readers.members, team_letters.rules_changed, is_merged=True
    ),
    Event.PHASE_RESCORED: Rule(
        Topic.DECISIONS, readers.teams_in_phase, team_letters.phase_rescored, is_merged=True
    ),
    Event.SUBMISSION_RESCORED: Rule(
        Topic.DECISIONS, readers.team_of_submission, team_letters.submission_rescored
    ),
    Event.TEAM_JUDGED: Rule(Topic.DECISIONS, readers.team, team_letters.team_judged),
    Event.SUBMISSION_JUDGED: Rule(
        Topic.DECISIONS, readers.team_of_submission, team_letters.submission_judged
    ),
    Event.DEADLINE_NEAR: Rule(
        Topic.DEADLINES, readers.members_and_invited, team_letters.deadline_near
    ),
    Event.DEADLINE_MOVED: Rule(
        Topic.DEADLINES, readers.members_and_invited, team_letters.deadline_moved
    ),
    Event.DEADLINE_EXTENDED: Rule(
        Topic.DEADLINES, readers.team_of_grant, team_letters.deadline_extended
    ),
    Event.RESULTS_PUBLISHED: Rule(
        Topic.RESULTS, readers.members, team_letters.results_published, is_merged=True
    ),
    Event.NO_WORKER: Rule(Topic.OPERATIONS, readers.organizers, organizer_letters.no_worker),
    Event.PLATFORM_FAULT: Rule(
        Topic.OPERATIONS, readers.organizers, organizer_letters.platform_fault, is_merged=True
    ),
}


def recipients(notice: Notice) -> Select[str]:
    """The notice's readers who have not declined its topic."""
    rule = RULES[notice.event]
    found = rule.readers(notice).subquery()
    muted = select(MutedTopic.email).filter_by(topic=rule.topic)
    return select(found.c.email).where(found.c.email.not_in(muted))


def compose(occasion: Occasion) -> Message | None:
    """The whole message, unless its reader is no longer to get it."""
    notice, platform, email = occasion.notice, occasion.platform, occasion.email
    rule, site = RULES[notice.event], platform.settings.public_url
    letter = rule.write(occasion) if _is_still_wanted(occasion) else None
    if letter is None:
        return None
    paragraphs = [*letter.paragraphs, site + letter.path]
    if rule.topic is None:
        return Message(email, f"PGDL: {letter.subject}", "\n\n".join(paragraphs) + "\n")
    competition, unsubscribe = (
        occasion.competition,
        site + unsubscribe_path(platform, email, rule.topic),
    )
    footer = [
        "-- ",
        *([f"Contact: {competition.contact_email}"] if competition.contact_email else []),
        *([f"Forum: {competition.forum_url}"] if competition.forum_url else []),
        f"Unsubscribe from “{TOPIC_LABELS[rule.topic]}”: {unsubscribe}",
    ]
    return Message(
        email,
        f"{competition.title}: {letter.subject}",
        "\n\n".join([*paragraphs, "\n".join(footer)]) + "\n",
        reply_to=competition.contact_email,
        unsubscribe_url=unsubscribe,
    )


def _is_still_wanted(occasion: Occasion) -> bool:
    found = recipients(occasion.notice)
    if not occasion.session.scalar(found.where(found.selected_columns.email == occasion.email)):
        return False
    if occasion.notice.competition_id is None or occasion.notice.event is Event.INVITED:
        return True
    return is_visible(occasion.session, occasion.reader, occasion.competition)
