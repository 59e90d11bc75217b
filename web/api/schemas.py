"""What the API takes and gives. `docs/api.md` explains each field."""

from datetime import datetime

from apiflask.fields import UploadFile
from pydantic import BaseModel, ConfigDict, computed_field, field_validator
from werkzeug.datastructures import FileStorage

from competition.reports import State
from ingestion_program.verdicts import Verdict


class _Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class NewTeam(BaseModel):
    name: str


class Upload(BaseModel):
    file: UploadFile

    @field_validator("file", mode="before")
    @classmethod
    def _is_a_file(cls, file: object) -> object:
        if not isinstance(file, FileStorage):
            raise ValueError("Send a zip or a .py file as this field of a multipart form.")
        return file


class Team(_Answer):
    id: int
    name: str


class Run(_Answer):
    task: str
    model: str
    verdict: Verdict
    value: float | None
    seconds: float | None
    peak_memory_bytes: int | None
    log: str
    error: str


class Submission(_Answer):
    id: int
    name: str
    competition: str
    phase: str
    team: str | None
    submitted_at: datetime
    state: State
    progress: float | None
    verdict: Verdict | None
    sealed: bool
    score: float | None
    tasks: dict[str, float]
    seconds: float | None
    uses_quota: bool
    trial: Run | None
    failure: Run | None

    @computed_field
    def advice(self) -> str | None:
        return self.verdict.advice if self.verdict else None


class Entry(_Answer):
    rank: int | None
    team: str
    score: float | None
    tasks: dict[str, float | None]
    submitted_at: datetime


class Leaderboard(_Answer):
    sealed: bool
    tasks: list[str]
    entries: list[Entry]
    baselines: list[Entry]
