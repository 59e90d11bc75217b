"""Teams, their members, and adjustments to a team's quota."""

import secrets
from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from competition.tables.accounts import User
from competition.tables.base import Table, utc_now
from competition.tables.competitions import Competition, Phase


def new_invitation() -> str:
    return secrets.token_hex(16)


class Team(Table):
    """A team in one competition.

    `name_key` keeps out lookalike names. It is null once the last member has left a team that never
    submitted. `served_at` is when a slot last took up its work, and `was_tried_last` whether that
    was a trial. `disqualified` holds the organizers' reason. `method` is a
    `competition.specs.methods.Method`.
    """

    __tablename__ = "teams"
    __table_args__ = (UniqueConstraint("competition_id", "name_key"),)

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    name: Mapped[str]
    name_key: Mapped[str | None]
    former_names: Mapped[list[str]] = mapped_column(
        default=list, server_default="[]", deferred=True
    )
    method: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    invitation: Mapped[str] = mapped_column(unique=True, default=new_invitation)
    disqualified: Mapped[str | None]
    served_at: Mapped[datetime | None]
    was_tried_last: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    competition: Mapped[Competition] = relationship()
    members: Mapped[list["Membership"]] = relationship(
        primaryjoin="(Team.id == Membership.team_id) & Membership.left_at.is_(None)",
        order_by="Membership.id",
        viewonly=True,
    )
    former_members: Mapped[list["Membership"]] = relationship(
        primaryjoin="(Team.id == Membership.team_id) & Membership.left_at.is_not(None)"
        " & Membership.is_approved",
        order_by="Membership.id",
        viewonly=True,
    )
    grants: Mapped[list["Grant"]] = relationship(order_by="Grant.phase_id")


class Membership(Table):
    """A user's time in a team. The row is kept after they leave.

    `rules_version` is the last text of the rules that they accepted. They are an author of what
    the team uploaded between `approved_at` and `left_at`.
    """

    __tablename__ = "memberships"
    __table_args__ = (
        Index(
            "ix_memberships_current",
            "competition_id",
            "user_id",
            unique=True,
            sqlite_where=text("left_at IS NULL"),
            postgresql_where=text("left_at IS NULL"),
        ),
    )

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), index=True)
    is_approved: Mapped[bool]
    joined_at: Mapped[datetime] = mapped_column(default=utc_now)
    approved_at: Mapped[datetime | None]
    left_at: Mapped[datetime | None]
    rules_version: Mapped[int] = mapped_column(default=0, server_default="0")
    rules_accepted_at: Mapped[datetime | None]

    team: Mapped[Team] = relationship()
    user: Mapped[User] = relationship(lazy="selectin")


class InheritedCharge(Table):
    """Another team's submission, which counts against this one because a member came from there."""

    __tablename__ = "inherited_charges"
    __table_args__ = (UniqueConstraint("team_id", "submission_id"),)

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"))
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))


class Grant(Table):
    """Extra submissions or a later deadline that organizers give one team in a phase."""

    __tablename__ = "grants"
    __table_args__ = (UniqueConstraint("team_id", "phase_id"),)

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"))
    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id", ondelete="CASCADE"))
    extra_submissions: Mapped[int]
    closes_at: Mapped[datetime | None]

    phase: Mapped[Phase] = relationship()
    team: Mapped[Team] = relationship(viewonly=True)

    @property
    def phase_slug(self) -> str:
        return self.phase.slug
