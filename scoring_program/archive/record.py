"""The content of `results.json`, from which every page, table and figure of the archive is made."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

RECORD_FILE = "results.json"
CHECKSUMS_FILE = "SHA256SUMS"


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", from_attributes=True, allow_inf_nan=False)


class MethodRecord(_Model):
    description: str
    affiliations: str
    paper_url: Annotated[str, Field(pattern="^https?://")] | None
    code_url: Annotated[str, Field(pattern="^https?://")] | None
    may_publish_code: bool


class EntryRecord(_Model):
    """A row of a ranking. Scores have two decimals. `values` is its .predict files' folder."""

    rank: int | None
    best_rank: int | None
    worst_rank: int | None
    team: str
    is_baseline: bool
    is_outdated: bool
    score: float
    standard_error: float | None
    tasks: dict[str, float | None]
    submitted_at: AwareDatetime
    runtime: str
    code_sha256: str
    method: MethodRecord
    values: str | None


class TaskRecord(_Model):
    """`sha256` covers all of its files. `reference` is the path of its answers, once released."""

    name: str
    sha256: str
    reference_sha256: str
    chance_95: float | None
    reference: str | None


class LeaderRecord(_Model):
    """An upload that beat all before it."""

    team: str
    score: float
    submitted_at: AwareDatetime


class RevisionRecord(_Model):
    number: int
    created_at: AwareDatetime
    reason: str


class PhaseRecord(_Model):
    """A published phase, as of its last revision. `teams` counts those that submitted to it."""

    slug: str
    title: str
    opens: AwareDatetime
    closes: AwareDatetime | None
    time_limit_seconds: float
    memory_limit_mb: int
    teams: int
    submissions: int
    chance_95: float | None
    revisions: list[RevisionRecord] = Field(min_length=1)
    tasks: list[TaskRecord]
    entries: list[EntryRecord]
    records: list[LeaderRecord]

    @property
    def ranked(self) -> list[EntryRecord]:
        return [entry for entry in self.entries if entry.rank]


class ResultsRecord(_Model):
    """`teams` and `people` count all who had been approved by the last publication.

    The files that are made from it are part of its `format`, since they are compared byte for byte.
    """

    format: Literal[1] = 1
    slug: str
    title: str
    url: Annotated[str, Field(pattern="^https?://")] | None
    authors: list[str]
    teams: int
    people: int
    phases: list[PhaseRecord] = Field(min_length=1)
