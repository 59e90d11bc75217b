"""A competition, with its phases and pages."""

from datetime import datetime
from typing import Literal

from pydantic import AliasChoices, Field

from api_models.base import ResponseModel
from ingestion_program.contract.profile import Device
from tasks_data.runtime.frameworks import Framework


class Phase(ResponseModel):
    slug: str
    title: str
    # The site reads these two from a row, whose columns end in `_at`.
    opens: datetime = Field(validation_alias=AliasChoices("opens", "opens_at"))
    closes: datetime | None = Field(validation_alias=AliasChoices("closes", "closes_at"))
    time_limit_seconds: float
    memory_limit_mb: int
    max_submissions: int | None
    max_submissions_per_day: int | None
    max_slot_hours: float | None
    takes_uploads: bool
    results: Literal["live", "sealed", "ladder"]
    frameworks: list[Framework]
    """The frameworks that the organizers allow."""
    accepted_frameworks: list[Framework]
    """Those of them that can run all of the phase's tasks."""
    device: Device | None
    """Null means the device of the phase's first scored run."""
    allow_shared_tasks: bool
    allow_rebuildable_tasks: bool
    is_sealed: bool
    is_on_ladder: bool
    is_published: bool
    """A published phase has a frozen ranking, and takes no uploads."""
    is_released: bool


class Page(ResponseModel):
    position: int
    title: str
    markdown: str


class CompetitionSummary(ResponseModel):
    """A competition as the list of competitions gives it."""

    slug: str
    title: str
    is_draft: bool
    private: bool
    phases: list[Phase]


class Competition(CompetitionSummary):
    registration: Literal["open", "domains", "approval"]
    email_domains: list[str]
    max_team_size: int
    share_test_shards: bool
    contact_email: str | None
    forum_url: str | None
    teams_lock: datetime | None
    required_details: list[str]
    required_of_first: int | None
    citation_authors: list[str]
    rules: str
    rules_version: int
    pages: list[Page]
