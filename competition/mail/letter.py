"""What a message is written from, and what it consists of."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from sqlalchemy.orm import Session

from competition.accounts.users import find_user
from competition.infrastructure.platform import Platform
from competition.tables import Competition, Notice, User


@dataclass(frozen=True)
class Letter:
    """A message's own text. `path` is that of the page to which it leads."""

    subject: str
    paragraphs: list[str]
    path: str


@dataclass(frozen=True)
class Occasion:
    """One notice for one reader, at the time of sending."""

    platform: Platform
    session: Session
    notice: Notice
    email: str
    now: datetime

    @cached_property
    def reader(self) -> User:
        return find_user(self.session, self.email)

    @cached_property
    def competition(self) -> Competition:
        return self.session.get_one(Competition, self.notice.competition_id)

    def page(self, path: str = "") -> str:
        """The path of one of the competition's pages."""
        return f"/competitions/{self.competition.slug}/{path}"
