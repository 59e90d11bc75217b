"""What an organizer decides about a competition, checked before anything is saved."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, TypeVar

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
)

from competition.errors import Refusal
from competition.manifest import Manifest
from competition.names import clean_name
from competition.tables import Results
from ingestion_program.limits import Limits

SLUG_PATTERN = "[a-z0-9][a-z0-9_-]{0,49}"
MAX_TITLE_LENGTH = 120
WEEK_SECONDS = 7 * 24 * 3600


def _title(text: str) -> str:
    try:
        return clean_name(text, "A title", MAX_TITLE_LENGTH)
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None


def _not_a_number(value: object) -> object:
    """Pydantic would read the year 2027 as that many seconds after 1970."""
    if isinstance(value, int | float):
        raise ValueError("Write a time such as 2027-01-10T00:00:00Z.")
    return value


Instant = Annotated[AwareDatetime, BeforeValidator(_not_a_number)]
Slug = Annotated[str, Field(pattern=f"^{SLUG_PATTERN}$")]
Title = Annotated[str, AfterValidator(_title)]
Count = Annotated[int, Field(strict=True, ge=1, le=10**9)]

Tasks = dict[str, Manifest | None]
"""By name. `None` keeps a task's content as it is, so a new one is being prepared."""


class CompetitionTerms(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    slug: Slug
    title: Title


class PhaseTerms(BaseModel):
    model_config = CompetitionTerms.model_config

    slug: Slug
    title: Title
    opens: Instant
    closes: Instant | None = None
    time_limit_seconds: float = Field(
        default=Limits.time_seconds, strict=True, gt=0, le=WEEK_SECONDS
    )
    memory_limit_mb: Count = Limits.memory_mb
    max_submissions: Count | None = None
    max_submissions_per_day: Count | None = None
    results: Results = Results.LIVE

    @field_validator("closes")
    @classmethod
    def _after_opening(
        cls, closes: AwareDatetime | None, info: ValidationInfo
    ) -> AwareDatetime | None:
        if closes and "opens" in info.data and closes <= info.data["opens"]:
            raise ValueError("A phase must close after it opens.")
        return closes


Phases = TypeVar("Phases", bound=Sequence[PhaseTerms])


def distinct_slugs(phases: Phases) -> Phases:
    for slug, count in Counter(phase.slug for phase in phases).items():
        if count > 1:
            raise ValueError(f"{count} phases have the slug {slug}.")
    return phases


class PhasePlan(PhaseTerms):
    tasks: Tasks = Field(min_length=1)


class CompetitionPlan(CompetitionTerms):
    """`pages` maps each title to its Markdown."""

    pages: dict[Title, str] = Field(default={})
    public_tasks: Tasks = Field(default={})
    phases: Annotated[list[PhasePlan], Field(min_length=1), AfterValidator(distinct_slugs)]
