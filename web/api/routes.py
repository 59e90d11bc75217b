"""The API's routes. They know a caller by token alone, never by cookie."""

from typing import cast

from apiflask import APIBlueprint
from flask import url_for

from competition.admission import admit
from competition.leaderboard import Leaderboard, leaderboard
from competition.lookup import find_phase
from competition.reports import Report, report_submission
from competition.tables import Team, User
from competition.teams import create_team
from web.api import schemas
from web.api.auth import auth
from web.context import now, platform, records

blueprint = APIBlueprint("api", __name__, url_prefix="/api/v1")

_PHASE = "/competitions/<slug:slug>/phases/<slug:phase_slug>"


@blueprint.post("/competitions/<slug:slug>/teams")
@blueprint.auth_required(auth)
@blueprint.input(schemas.NewTeam, arg_name="team")
@blueprint.output(schemas.Team, 201)
def join(slug: str, team: schemas.NewTeam) -> Team:
    """Join a competition, as a new team."""
    return create_team(platform(), _caller(), slug, team.name)


@blueprint.post(f"{_PHASE}/submissions")
@blueprint.auth_required(auth)
@blueprint.input(schemas.Upload, "files", arg_name="upload")
@blueprint.output(schemas.Submission, 201)
def submit(slug: str, phase_slug: str, upload: schemas.Upload) -> tuple[Report, dict[str, str]]:
    """Upload a submission."""
    file = upload.file
    admitted = admit(
        platform(), _caller(), slug, phase_slug, file.stream, file.filename or "", now()
    )
    location = url_for(".get_submission", submission_id=admitted)
    return report_submission(records(), _caller(), admitted), {"Location": location}


@blueprint.get("/submissions/<int:submission_id>")
@blueprint.auth_required(auth)
@blueprint.output(schemas.Submission)
def get_submission(submission_id: int) -> Report:
    """Read a submission's state and result."""
    return report_submission(records(), _caller(), submission_id)


@blueprint.get(f"{_PHASE}/leaderboard")
@blueprint.auth_required(auth, optional=True)  # type: ignore[arg-type]
@blueprint.output(schemas.Leaderboard)
def get_leaderboard(slug: str, phase_slug: str) -> Leaderboard:
    """Read a phase's leaderboard."""
    phase = find_phase(records(), slug, phase_slug)
    return leaderboard(records(), auth.current_user, phase)


def _caller() -> User:
    return cast(User, auth.current_user)
