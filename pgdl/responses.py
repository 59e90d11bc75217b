"""What the client gets from a site. `docs/api.md` explains each field.

These are not the site's own models, because a client meets sites of other releases: a field that
an older one lacks has a default, and one that is not named here is kept as it came.
"""

from datetime import datetime

from pydantic import BaseModel, ConfigDict

from ingestion_program.contract.profile import Device
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework


class Answer(BaseModel):
    model_config = ConfigDict(extra="allow")


class Account(Answer):
    name: str
    email: str


class Phase(Answer):
    slug: str
    title: str
    opens: datetime
    closes: datetime | None
    takes_uploads: bool
    frameworks: list[Framework] = [Framework.TENSORFLOW]
    accepted_frameworks: list[Framework] = [Framework.TENSORFLOW]
    device: Device | None = None
    is_published: bool = False


class Competition(Answer):
    slug: str
    title: str
    phases: list[Phase]


class Team(Answer):
    name: str
    is_approved: bool
    members: list[str]
    invitation: str | None


class Quota(Answer):
    """`None` is no limit. `obstacle` says why the team cannot upload now."""

    team: str
    left: int | None
    left_today: int | None
    renews_at: datetime
    closes_at: datetime | None
    obstacle: str | None
    worker_is_alive: bool
    accepted_frameworks: list[Framework] = [Framework.TENSORFLOW]
    waiting_reason: str | None = None


class Trial(Answer):
    verdict: Verdict
    seconds: float | None
    peak_memory_bytes: int | None
    time_limit_seconds: float
    memory_limit_mb: int
    log: str
    error: str


class Summary(Answer):
    id: int
    name: str
    team: str | None
    submitted_at: datetime
    state: str
    verdict: Verdict | None
    score: float | None
    uses_quota: bool
    disqualified: str | None
    standard_error: float | None = None
    step: str | None = None
    is_over_cap: bool = False
    framework: Framework = Framework.TENSORFLOW
    is_unsupported: bool = False
    is_withdrawn: bool = False
    is_outdated: bool = False
    runtime_differs: bool = False


class Submission(Summary):
    """`is_repeat` says that an upload pointed to this earlier submission of the same files."""

    queue_place: int | None
    worker_is_alive: bool
    progress: float | None
    sealed: bool
    tasks: dict[str, float]
    trial: Trial | None
    is_repeat: bool = False
    task_standard_errors: dict[str, float | None] = {}
    chance_95: float | None = None
    task_chance_95: dict[str, float | None] = {}
    within_chance: bool | None = None
    worst_task: str | None = None
    advice: str | None = None
    authors: list[str] = []
    waiting_reason: str | None = None


class Entry(Answer):
    rank: int | None
    team: str
    score: float
    tasks: dict[str, float]
    submitted_at: datetime
    standard_error: float | None = None
    task_standard_errors: dict[str, float | None] = {}
    within_chance: bool | None = None
    best_rank: int | None = None
    worst_rank: int | None = None
    ties_leader: bool | None = None
    entries: int | None = None
    last_upload_at: datetime | None = None
    is_outdated: bool = False
    runtime_differs: bool = False
    framework: Framework = Framework.TENSORFLOW


class Publication(Answer):
    number: int
    created_at: datetime
    reason: str


class Leaderboard(Answer):
    sealed: bool
    tasks: list[str]
    entries: list[Entry]
    baselines: list[Entry]
    ladder: bool = False
    chance_95: float | None = None
    task_chance_95: dict[str, float | None] = {}
    revision: int | None = None
    revisions: list[Publication] = []
    is_being_revised: bool = False
