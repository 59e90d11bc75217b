"""A competition, its pages, images and rules, and its phases."""

from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from sqlalchemy import ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from competition.tables.base import AnyText, FrameworkList, Table, utc_now
from competition.tables.runtimes import PhaseRuntime
from ingestion_program.contract.profile import Device
from tasks_data.runtime.frameworks import Framework

if TYPE_CHECKING:
    from competition.tables.tasks import Task


class Results(StrEnum):
    """What participants see of a phase's scores before they are published."""

    LIVE = "live"
    SEALED = "sealed"
    LADDER = "ladder"


class Registration(StrEnum):
    """Who may join: anyone, addresses at listed domains, or those whom organizers approve."""

    OPEN = "open"
    DOMAINS = "domains"
    APPROVAL = "approval"


class Competition(Table):
    """A competition. `rules` is Markdown, which a person accepts on joining unless it is empty.

    `rules_version` is the number of that text. `page_files` maps the name of an applied Markdown
    file, where it differs from its page's title, to that title or for the rules to "".
    `applied` records what its file said when it was last applied: see `organizing.edits`.
    """

    __tablename__ = "competitions"

    slug: Mapped[str] = mapped_column(unique=True)
    title: Mapped[str]
    is_draft: Mapped[bool]
    rules: Mapped[str] = mapped_column(AnyText, default="")
    registration: Mapped[Registration]
    email_domains: Mapped[list[str]]
    max_team_size: Mapped[int]
    share_test_shards: Mapped[bool]
    private: Mapped[bool] = mapped_column(default=False, server_default=false())
    contact_email: Mapped[str | None]
    forum_url: Mapped[str | None]
    teams_lock: Mapped[datetime | None]
    required_details: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    required_of_first: Mapped[int | None]
    citation_authors: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    rules_version: Mapped[int] = mapped_column(default=0, server_default="0")
    page_files: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    applied: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)

    pages: Mapped[list["Page"]] = relationship(
        order_by="Page.position", cascade="all, delete-orphan"
    )
    phases: Mapped[list["Phase"]] = relationship(
        back_populates="competition", order_by="Phase.position", cascade="all, delete-orphan"
    )
    tasks: Mapped[list["Task"]] = relationship(order_by="Task.name")
    images: Mapped[list["Image"]] = relationship(
        order_by="Image.name", cascade="all, delete-orphan"
    )

    def has_locked_teams(self, now: datetime) -> bool:
        return self.teams_lock is not None and self.teams_lock <= now

    @property
    def public_tasks(self) -> list["Task"]:
        return [task for task in self.tasks if task.phase_id is None and not task.withdrawn]

    @property
    def accepted_frameworks(self) -> list[Framework]:
        """The frameworks that any phase accepts, or all of them if there is no phase."""
        accepted = {each for phase in self.phases for each in phase.accepted_frameworks}
        return [each for each in Framework if each in accepted or not self.phases]


class Page(Table):
    __tablename__ = "pages"

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"), index=True)
    position: Mapped[int]
    title: Mapped[str]
    markdown: Mapped[str] = mapped_column(AnyText)


class Image(Table):
    """An image for a competition's texts, which refer to it by `name`. It is in the store."""

    __tablename__ = "images"
    __table_args__ = (UniqueConstraint("competition_id", "name"),)

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    name: Mapped[str]
    digest: Mapped[str]
    media_type: Mapped[str]


class RulesVersion(Table):
    """The present text of a competition's rules, or an earlier one that someone had accepted."""

    __tablename__ = "rules_versions"
    __table_args__ = (UniqueConstraint("competition_id", "number"),)

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    number: Mapped[int]
    markdown: Mapped[str] = mapped_column(AnyText)
    was_accepted: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class Phase(Table):
    """A stage of a competition. It takes uploads from `opens_at` up to, but not at, `closes_at`.

    `device` is the organizers' choice, if there is one. The pin in `runtime` always agrees with it.
    `shares_values` means that its release put the ranked entries' values into `results.zip`.
    `revision_reason` is set while a change to its published ranking waits for runs to end.

    Once entries have been carried into it, even none, `carried_through` is the id of the last
    submission to the phase before it that has been considered, or 0. `is_carried_by_steps` says
    that a carry chose by that phase's Ladder, as every later one then does.
    """

    __tablename__ = "phases"
    __table_args__ = (UniqueConstraint("competition_id", "slug"),)

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    position: Mapped[int]
    slug: Mapped[str]
    title: Mapped[str]
    opens_at: Mapped[datetime]
    closes_at: Mapped[datetime | None]
    time_limit_seconds: Mapped[float]
    memory_limit_mb: Mapped[int]
    max_submissions: Mapped[int | None]
    max_submissions_per_day: Mapped[int | None]
    max_slot_hours: Mapped[float | None]
    takes_uploads: Mapped[bool]
    results: Mapped[Results]
    frameworks: Mapped[tuple[Framework, ...]] = mapped_column(
        FrameworkList, default=tuple(Framework), server_default="tensorflow,torch"
    )
    device: Mapped[Device | None]
    allow_shared_tasks: Mapped[bool] = mapped_column(default=False, server_default=false())
    allow_rebuildable_tasks: Mapped[bool] = mapped_column(default=False, server_default=false())
    is_published: Mapped[bool] = mapped_column(default=False)
    is_released: Mapped[bool] = mapped_column(default=False)
    shares_values: Mapped[bool] = mapped_column(default=False, server_default=false())
    revision_reason: Mapped[str | None] = mapped_column(AnyText)
    carried_through: Mapped[int | None]
    is_carried_by_steps: Mapped[bool] = mapped_column(default=False, server_default=false())

    competition: Mapped[Competition] = relationship(back_populates="phases")
    tasks: Mapped[list["Task"]] = relationship(order_by="Task.name", cascade="all")
    runtime: Mapped[PhaseRuntime] = relationship(cascade="all, delete-orphan")

    @property
    def scored_tasks(self) -> list["Task"]:
        return [task for task in self.tasks if not task.withdrawn]

    @property
    def unscorable_tasks(self) -> list["Task"]:
        """The tasks that an earlier release stored with invalid reference data."""
        return [task for task in self.scored_tasks if task.reference_problems]

    @property
    def accepted_frameworks(self) -> list[Framework]:
        """The phase's `frameworks` on which all of its tasks can run."""
        tasks = self.scored_tasks
        return [each for each in self.frameworks if all(task.can_run_on(each) for task in tasks)]

    @property
    def is_sealed(self) -> bool:
        return self.results is Results.SEALED and not self.is_published

    @property
    def is_on_ladder(self) -> bool:
        return self.results is Results.LADDER and not self.is_published

    @property
    def keeps_steps(self) -> bool:
        """Whether steps of the Ladder decide what is carried, which can outlast its publication."""
        return self.is_on_ladder or bool(self.successor and self.successor.is_carried_by_steps)

    @property
    def awaits_publication(self) -> bool:
        return self.is_sealed or self.is_on_ladder

    @property
    def is_finished(self) -> bool:
        """Whether it is published or released, which ends uploads whatever its times say."""
        return self.is_published or self.is_released

    @property
    def predecessor(self) -> "Phase | None":
        earlier = [p for p in self.competition.phases if p.position < self.position]
        return earlier[-1] if earlier else None

    @property
    def successor(self) -> "Phase | None":
        return next((p for p in self.competition.phases if p.position > self.position), None)

    def has_opened(self, now: datetime) -> bool:
        return self.opens_at <= now

    def has_closed(self, now: datetime) -> bool:
        return self.closes_at is not None and self.closes_at <= now

    def is_open(self, now: datetime) -> bool:
        """Whether it takes uploads now from a team that has no deadline of its own."""
        is_in_window = self.has_opened(now) and not self.has_closed(now)
        return self.takes_uploads and is_in_window and not self.is_finished
