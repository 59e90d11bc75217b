"""The settings that organizers give for a competition, validated before anything is saved."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
)

from competition.base.pin import Pin
from competition.specs.fields import (
    MAX_TITLE_LENGTH,
    NOT_BOOLEAN,
    Count,
    Email,
    Instant,
    Link,
    Markdown,
    Slug,
    StrictModel,
    TaskName,
    Title,
)
from competition.specs.manifest import Manifest
from competition.specs.methods import MethodDetail
from competition.tables import Competition, Phase, Registration, Results
from ingestion_program.contract.limits import Limits
from ingestion_program.contract.profile import Device
from tasks_data.runtime.frameworks import Framework

WEEK_SECONDS = 7 * 24 * 3600
UNLIMITED = "unlimited"
QUOTAS = ("max_submissions", "max_submissions_per_day")
DEFAULT_PER_DAY = 5
DEFAULT_IF_SEALED = 3

_KEPT_IF_LEFT_OUT = (
    *("private", "contact_email", "forum_url", "teams_lock"),
    *("required_details", "required_of_first", "citation_authors"),
)


def _parse_quota(value: object, parse: ValidatorFunctionWrapHandler) -> object:
    if isinstance(value, str) and value.lower() == UNLIMITED:
        return None
    try:
        return parse(value)
    except ValidationError:
        raise ValueError(f"Write a whole number from 1 to 1000000000, or {UNLIMITED}.") from None


def _parse_domain(text: str) -> str:
    domain = text.strip().removeprefix("@").lower()
    if not re.fullmatch(r"([\w-]{1,63}\.){0,8}[\w-]{1,63}", domain):
        raise ValueError("Write a domain such as example.org.")
    return domain


def _parse_details(named: list[MethodDetail]) -> list[MethodDetail]:
    return [detail for detail in MethodDetail if detail in named]


def _parse_frameworks(named: list[Framework]) -> list[Framework]:
    if not named:
        raise ValueError(f"Name at least one of {', '.join(Framework)}.")
    return [framework for framework in Framework if framework in named]


def _parse_gpu_model(text: str) -> str:
    model = text.strip()
    if not (0 < len(model) <= MAX_TITLE_LENGTH and model.isprintable()):
        raise ValueError("Write the model as a worker reports it, such as NVIDIA H100 80GB HBM3.")
    return model


def _parse_minor_version(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,4}\.[0-9]{1,4}", text):
        raise ValueError("Write a minor version, such as 2.21.")
    return text


QuotaLimit = Annotated[
    Count | None,
    WrapValidator(_parse_quota, json_schema_input_type=Count | Literal["unlimited"] | None),
    PlainSerializer(lambda limit: limit or UNLIMITED, return_type=int | str, when_used="json"),
]
Tasks = dict[str, Manifest | None]
"""Manifests by task name. `None` keeps a task's content, or leaves a new task without any."""


class CompetitionSettings(StrictModel):
    """A competition's own settings, without its phases, pages and tasks.

    One from `private` on that is left out stays as it is.
    """

    title: Title
    registration: Registration = Registration.OPEN
    email_domains: list[Annotated[str, AfterValidator(_parse_domain)]] = Field(
        default=[], validate_default=True
    )
    max_team_size: Count = 5
    share_test_shards: bool = True
    private: bool = False
    contact_email: Email | None = None
    forum_url: Link | None = None
    teams_lock: Instant | None = None
    required_details: Annotated[list[MethodDetail], AfterValidator(_parse_details)] = Field(
        default=[]
    )
    required_of_first: Count | None = None
    citation_authors: list[Title] = Field(default=[], max_length=100)

    @field_validator("email_domains")
    @classmethod
    def _require_domain_registration(cls, domains: list[str], info: ValidationInfo) -> list[str]:
        if bool(domains) != (info.data.get("registration") is Registration.DOMAINS):
            raise ValueError("List domains if, and only if, registration is limited to domains.")
        return domains

    @classmethod
    def of(cls, competition: Competition) -> Self:
        return cls.model_validate(competition, from_attributes=True)

    def columns(self) -> dict[str, object]:
        """The values for the competition's row, by column, without those that are to stay."""
        kept = set(_KEPT_IF_LEFT_OUT) - self.model_fields_set
        return self.model_dump(include=set(CompetitionSettings.model_fields) - kept)


class PhaseSettings(StrictModel):
    """A phase's settings, without its tasks. A quota that is left out stays as it is.

    In a new phase it is 5 a day, and 3 in all if the phase is sealed.
    """

    slug: Slug
    title: Title
    opens: Instant
    closes: Instant | None = None
    time_limit_seconds: Annotated[float, Field(gt=0, le=WEEK_SECONDS), NOT_BOOLEAN] = (
        Limits.time_seconds
    )
    memory_limit_mb: Count = Limits.memory_mb
    # From a factory, so that the API's description promises no default.
    max_submissions: QuotaLimit = Field(default_factory=lambda: None)
    max_submissions_per_day: QuotaLimit = Field(default_factory=lambda: None)
    max_slot_hours: Annotated[float, Field(gt=0, le=10**9), NOT_BOOLEAN] | None = None
    takes_uploads: bool = True
    results: Results = Results.LIVE
    frameworks: Annotated[
        list[Framework], AfterValidator(_parse_frameworks), Field(json_schema_extra={"minItems": 1})
    ] = Field(default=list(Framework))
    device: Device | None = None
    allow_shared_tasks: bool = False
    allow_rebuildable_tasks: bool = False

    @field_validator("closes")
    @classmethod
    def _require_after_opening(
        cls, closes: datetime | None, info: ValidationInfo
    ) -> datetime | None:
        if closes and "opens" in info.data and closes <= info.data["opens"]:
            raise ValueError("A phase must close after it opens.")
        return closes

    @classmethod
    def of(cls, phase: Phase) -> Self:
        return cls(**{key: getattr(phase, _column(key)) for key in PhaseSettings.model_fields})

    def columns(self) -> dict[str, object]:
        """The values for the phase's row, by column, without the quotas that are left out."""
        keys = [
            k for k in PhaseSettings.model_fields if k not in QUOTAS or k in self.model_fields_set
        ]
        columns = {_column(key): getattr(self, key) for key in keys}
        return columns | {"frameworks": tuple(self.frameworks)}

    def columns_of_new_phase(self) -> dict[str, object]:
        """As `columns`, with the default for each quota that is left out."""
        in_all = DEFAULT_IF_SEALED if self.results is Results.SEALED else None
        defaults = {"max_submissions": in_all, "max_submissions_per_day": DEFAULT_PER_DAY}
        return defaults | self.columns()


def _column(key: str) -> str:
    return f"{key}_at" if key in ("opens", "closes") else key


class RuntimeSettings(StrictModel):
    """A pin as an organizer gives it. What is left out is open until a scored run sets it."""

    model_config = ConfigDict(coerce_numbers_to_str=False)  # As a number, 2.10 would be 2.1.

    device: Device | None = None
    gpu: Annotated[str, AfterValidator(_parse_gpu_model)] | None = None
    threads: Count | None = None
    onednn: bool | None = None
    versions: dict[Framework, Annotated[str, AfterValidator(_parse_minor_version)]] = Field(
        default={}
    )

    @field_validator("gpu")
    @classmethod
    def _require_gpu_device(cls, gpu: str | None, info: ValidationInfo) -> str | None:
        if gpu and info.data.get("device") is not Device.GPU:
            raise ValueError("Name a GPU's model only where the device is gpu.")
        return gpu

    def pin(self) -> Pin:
        return Pin(**self.model_dump())


class Text(StrictModel):
    """A page or an announcement."""

    title: Title
    markdown: Markdown


class ShownName(StrictModel):
    """What participants see of a hidden task."""

    name: TaskName


class Rules(StrictModel):
    markdown: Markdown


class Draft(StrictModel):
    """A new competition, and the address of the account that is to organize it."""

    slug: Slug
    title: Title
    organizer: str


class GrantSettings(StrictModel):
    extra_submissions: Annotated[int, Field(ge=0, le=10**6), NOT_BOOLEAN] = 0
    closes: Instant | None = None


Phases = TypeVar("Phases", bound=Sequence[PhaseSettings])


def distinct_slugs(phases: Phases) -> Phases:
    for slug, count in Counter(phase.slug for phase in phases).items():
        if count > 1:
            raise ValueError(f"{count} phases have the slug {slug}.")
    return phases


class PhaseSpec(PhaseSettings):
    """A phase with its tasks.

    `task_names` maps folder names to shown names. A task that it leaves out keeps its shown name.
    """

    tasks: Tasks
    task_names: dict[str, TaskName] = Field(default={})


class ImageFile(StrictModel):
    """An image that is in the store."""

    digest: str
    media_type: str


class CompetitionSpec(CompetitionSettings):
    """A whole competition, as its file describes it.

    `pages` maps each title to its Markdown. `draft` is ignored once the competition is published.
    `images` are added to those that it has. `page_files` is as in the competition's row.
    """

    slug: Slug
    draft: bool = False
    rules: Markdown = ""
    pages: dict[Title, Markdown] = Field(default={})
    page_files: dict[str, str] = Field(default={})
    images: dict[str, ImageFile] = Field(default={})
    public_tasks: Tasks = Field(default={})
    phases: Annotated[list[PhaseSpec], AfterValidator(distinct_slugs)]
