"""Which mail an address gets, and the links with which it declines a topic."""

from collections.abc import Collection

from itsdangerous import BadData, URLSafeSerializer
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from competition.base.errors import NotFound
from competition.infrastructure.database import insert_if_absent
from competition.infrastructure.platform import Platform
from competition.tables import MutedTopic, Topic

UNSUBSCRIBE_PATH = "/unsubscribe/"

TOPIC_LABELS = {
    Topic.REGISTRATION: "Registrations that await approval, or have got it",
    Topic.SUBMISSIONS: "Finished submissions",
    Topic.ANNOUNCEMENTS: "Announcements and changed rules",
    Topic.DEADLINES: "Deadlines that are near or have moved",
    Topic.DECISIONS: "Rescoring and disqualification",
    Topic.RESULTS: "Published results",
    Topic.INVITATIONS: "Invitations",
    Topic.OPERATIONS: "Missing workers and platform faults, for organizers",
}


def wanted_topics(session: Session, email: str) -> list[Topic]:
    muted = set(session.scalars(select(MutedTopic.topic).filter_by(email=email)))
    return [topic for topic in Topic if topic not in muted]


def choose_topics(platform: Platform, email: str, wanted: Collection[Topic]) -> None:
    with platform.writing() as session:
        session.execute(delete(MutedTopic).filter_by(email=email))
        for topic in Topic:
            if topic not in wanted:
                insert_if_absent(session, MutedTopic, email=email, topic=topic)


def unsubscribe_path(platform: Platform, email: str, topic: Topic) -> str:
    """A link that never expires, and can do nothing but decline this topic."""
    return UNSUBSCRIBE_PATH + _signer(platform).dumps([email, topic])


def read_unsubscribe_link(platform: Platform, token: str) -> tuple[str, Topic]:
    try:
        email, topic = _signer(platform).loads(token)
    except BadData:
        raise NotFound("This link is not valid. Choose your mail on your account page.") from None
    return email, Topic(topic)


def mute_topic(platform: Platform, email: str, topic: Topic) -> None:
    with platform.writing() as session:
        insert_if_absent(session, MutedTopic, email=email, topic=topic)


def _signer(platform: Platform) -> URLSafeSerializer:
    return URLSafeSerializer(platform.secret_key, salt="unsubscribe")
