"""A bundle's competition.yaml. One model reads CodaLab's names for a setting and Codabench's."""

from datetime import UTC, datetime
from typing import Annotated, Any

from dateutil import parser
from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    field_validator,
    model_validator,
)

from competition.specs.fields import Instant, Title


def _parse_time(value: object) -> datetime:
    """As on Codabench, 1-2-2027 is 2 January, and a time without a zone is in UTC."""
    defaults = (datetime(year, month, month, tzinfo=UTC) for year, month in ((2000, 1), (2001, 3)))
    try:
        first, second = (
            parser.parse(str(value), default=default, tzinfos=_offset) for default in defaults
        )
    except (ValueError, OverflowError):
        raise ValueError(f"{value!r} is not a time. Write it as 2027-01-10 09:00+02:00.") from None
    if first != second:
        raise ValueError(f"{value!r} lacks its day, month or year.")
    return first


def _offset(zone: str | None, seconds: int | None) -> int:
    if zone and seconds is None:
        raise ValueError(zone)  # An abbreviation such as CST has several meanings.
    return seconds or 0


_Time = Annotated[Instant, BeforeValidator(_parse_time)]


def _named(*names: str, **options: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **options)


class _Section(BaseModel):
    """Keeps the keys that it does not know, so that they can be listed as left out."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, section: Any) -> Any:
        if not isinstance(section, dict):
            return section
        return {str(k): v for k, v in section.items() if v not in (None, "", "None", [], {})}

    @property
    def other_keys(self) -> list[str]:
        return list(self.model_extra or ())


class Page(BaseModel):
    title: Title
    file: str


class TaskFiles(_Section):
    """Where a task's data is: a path in the bundle, or the key of data on the other site."""

    index: int | None = _named("index", "phasenumber", default=None)
    input_data: str | None = None
    reference_data: str | None = None


class Phase(TaskFiles):
    """In CodaLab a phase names its own data. In Codabench it lists the indices of `tasks`."""

    title: Title = _named("name", "label")
    start: _Time = _named("start", "start_date")
    end: _Time | None = None
    max_submissions: NonNegativeInt | None = None
    max_submissions_per_day: NonNegativeInt | None = None
    tasks: list[int] = Field(default=[])
    public_data: str | None = None
    leaderboard_management_mode: str = "default"
    hide_output: bool = False
    hide_score_output: bool = False

    @property
    def hides_scores(self) -> bool:
        mode = self.leaderboard_management_mode
        return mode == "hide_results" or self.hide_output or self.hide_score_output


class Leaderboard(BaseModel):
    hidden: bool = False


class Bundle(_Section):
    title: Title
    phases: list[Phase]
    tasks: list[TaskFiles] = Field(default=[])
    end_date: _Time | None = None
    contact_email: str | None = None
    terms: str | None = None
    pages: list[Page] = Field(default=[])
    html: dict[str, str] = Field(default={})
    has_registration: bool = True
    registration_auto_approve: bool = False
    allow_teams: bool = True
    leaderboards: list[Leaderboard] = Field(default=[])

    @field_validator("phases", mode="before")
    @classmethod
    def _list_numbered_phases(cls, phases: Any) -> Any:
        return list(phases.values()) if isinstance(phases, dict) else phases

    def phases_in_order(self) -> list[Phase]:
        return sorted(self.phases, key=lambda phase: (phase.index or 0, phase.start))

    def end_of(self, phase: Phase) -> datetime | None:
        """A phase of CodaLab, which lists no tasks, lasts until the next or the `end_date`."""
        if phase.end or phase.tasks:
            return phase.end
        return min((p.start for p in self.phases if p.start > phase.start), default=self.end_date)
