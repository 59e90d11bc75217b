"""An account, its team and the team's quota."""

from datetime import datetime
from typing import Literal

from api_models.base import ResponseModel
from api_models.methods import Method
from tasks_data.runtime.frameworks import Framework


class Account(ResponseModel):
    id: int
    name: str
    email: str
    is_admin: bool


class AcceptedInvitation(ResponseModel):
    competition: str
    role: Literal["participant", "organizer"]


class Team(ResponseModel):
    """The caller's team. Until they are approved, they get no members and no invitation."""

    id: int
    name: str
    is_approved: bool
    members: list[str]
    invitation: str | None
    disqualified: str | None
    method: Method
    must_accept_rules: bool


class Quota(ResponseModel):
    """What a team has left in a phase, and whether it can upload now."""

    team: str
    """The team's name."""
    left: int | None
    """Submissions left in the phase. Null for no limit."""
    left_today: int | None
    """Submissions left today. Null for no limit."""
    renews_at: datetime
    """When the daily quota renews."""
    closes_at: datetime | None
    """The team's deadline, which may be later than the phase's."""
    obstacle: str | None
    """Why the team cannot upload now, or null if it can."""
    worker_is_alive: bool
    """Whether a worker is running."""
    accepted_frameworks: list[Framework]
    """The frameworks that the phase takes."""
    waiting_reason: str | None
    """Why no running worker can take one of the team's submissions, or null."""
