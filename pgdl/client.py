"""A typed client for the participants' part of the API.

with Client("https://pgdl.example.org", token) as client:
    submission = client.submit("pgdl", "phase-1", "my_measure")
    *_, finished = client.follow(submission.id)
"""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, Generic, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from api_models import submissions
from api_models.accounts import AcceptedInvitation, Account, Quota, Team
from api_models.base import PageNumbers
from api_models.competitions import Competition, CompetitionSummary
from api_models.environments import Environments
from api_models.leaderboards import Leaderboard, LeaderboardPage
from api_models.submissions import SubmissionSummary
from ingestion_program.contract.environment import Environment
from ingestion_program.contract.packing import Packing
from ingestion_program.contract.submission import SubmissionFiles
from pgdl.bundling.bundle import Note
from pgdl.bundling.pack import choose_environment, pack
from starting_kit.catalog import submission_path
from tasks_data.base.errors import InputError
from tasks_data.runtime.frameworks import Framework

Model = TypeVar("Model", bound=BaseModel)
Paged = TypeVar("Paged", bound=PageNumbers)

_log = logging.getLogger(__name__)

PAGE_SIZE = 500

_TIMEOUT_SECONDS = 60
_OUTAGE_TIMEOUT_SECONDS = 300


class ApiError(InputError):
    """A request failed. `status` is the HTTP status, or None if no response came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_temporary(self) -> bool:
        return self.status is None or self.status >= 500


class Submission(submissions.Submission):
    """The API's submission, with one field that the client adds."""

    is_repeat: bool = False
    """The team had sent the same files before, so `submit` returned that earlier submission."""


class Task(BaseModel):
    """A task that can be downloaded. A public one has no `phase`, and an unready one version 0."""

    id: int
    name: str
    phase: str | None
    version: int
    has_code: bool = False


class _ListPage(PageNumbers, Generic[Model]):
    items: list[Model]


class Client:
    """A connection to one site. A method raises `ApiError` if its request fails."""

    def __init__(self, site: str, token: str | None = None) -> None:
        self.site = site_address(site)
        if token and not (token.isascii() and token.isprintable()):
            raise ApiError("That is not an API token.")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(headers=headers, timeout=_TIMEOUT_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def me(self) -> Account:
        return self._call(Account, "GET", "me")

    def competitions(self) -> list[CompetitionSummary]:
        return self._list(CompetitionSummary, "competitions")

    def competition(self, slug: str) -> Competition:
        return self._call(Competition, "GET", "competitions", slug)

    def create_team(self, competition: str, name: str, *, accept_rules: bool = False) -> Team:
        body = {"name": name, "accept_rules": accept_rules}
        return self._call(Team, "POST", "competitions", competition, "teams", json=body)

    def join_team(self, invitation: str, *, accept_rules: bool = False) -> Team:
        body = {"accept_rules": accept_rules}
        return self._call(Team, "POST", "invitations", invitation, json=body)

    def accept_invitation(self, token: str) -> AcceptedInvitation:
        """Accepts the organizers' invitation. `token` is the last part of its link."""
        return self._call(AcceptedInvitation, "POST", "invited", token)

    def accept_rules(self, competition: str) -> Team:
        """Accepts rules that have changed since you joined."""
        return self._call(Team, "POST", "competitions", competition, "rules", "acceptance")

    def tasks(self, competition: str) -> list[Task]:
        """The public and the released tasks, or all for an organizer."""
        return self._list(Task, "competitions", competition, "tasks")

    @contextmanager
    def task_archive(
        self, competition: str, task_id: int, headers: dict[str, str]
    ) -> Iterator[httpx.Response]:
        """A task's zip, as a response to read in the block. `headers` may ask for a range."""
        path = ("competitions", competition, "tasks", task_id, "archive")
        headers = headers | {"Accept-Encoding": "identity"}  # A proxy's gzip would spoil ranges.
        with (
            self._as_api_error(),
            self._http.stream("GET", self._url(*path), headers=headers) as response,
        ):
            if response.status_code != httpx.codes.NOT_MODIFIED:
                _require_success(response)
            yield response

    def quota(self, competition: str, phase: str) -> Quota:
        return self._call(Quota, "GET", *_phase(competition, phase), "quota")

    def environments(self) -> list[Environment]:
        """What the site's sandboxes have installed."""
        return self._call(Environments, "GET", "environments").environments

    def submit(
        self,
        competition: str,
        phase: str,
        path: str | Path,
        name: str = "",
        *,
        framework: str | None = None,
        include: Collection[str] = (),
    ) -> Submission:
        """Upload `path`: a folder, a zip, a .py file or a starting-kit measure's name.

        `framework` is "tensorflow" or "torch", and chooses for files that import neither. Hidden
        files, virtual environments and trackers' folders are left out, unless `include` names them.
        Packages from its requirements.txt are bundled, and what that has to say is logged.
        """
        path = submission_path(path)
        files = self.pack(competition, phase, path, framework, Packing(include), _log.warning)
        return self.upload(competition, phase, files, path.resolve().name, name, framework)

    def pack(
        self,
        competition: str,
        phase: str,
        path: Path,
        framework: str | None,
        packing: Packing,
        note: Note,
    ) -> SubmissionFiles:
        """The first half of `submit`: the files that it would send to this phase."""

        def environment_for(stated: Framework | None) -> Environment:
            phases = self.competition(competition).phases
            accepted = [
                f for each in phases if each.slug == phase for f in each.accepted_frameworks
            ]
            requested = next((each for each in Framework if each == framework), None)
            return choose_environment(self.environments(), stated, requested, accepted)

        return pack(path, packing, environment_for, note)

    def upload(
        self,
        competition: str,
        phase: str,
        files: SubmissionFiles,
        filename: str,
        name: str,
        framework: str | None,
    ) -> Submission:
        """The second half of `submit`."""
        response = self._request(
            "POST",
            *_phase(competition, phase),
            "submissions",
            files={"file": (filename, files.to_zip())},
            data={"name": name, "framework": str(framework or "")},
            # Once it has arrived it counts, however long a busy site takes to answer.
            timeout=httpx.Timeout(_TIMEOUT_SECONDS, read=None),
        )
        submission = self._parse(Submission, response)
        submission.is_repeat = response.status_code == httpx.codes.OK
        return submission

    def submissions(self, competition: str, phase: str) -> list[SubmissionSummary]:
        """Your team's submissions to a phase, the newest first."""
        return self._list(SubmissionSummary, *_phase(competition, phase), "submissions")

    def submission(self, submission_id: int) -> Submission:
        return self._call(Submission, "GET", "submissions", submission_id)

    def follow(self, submission_id: int, pause_seconds: float = 1) -> Iterator[Submission]:
        """Poll a submission until it has a verdict. Retries while the site is down, for 5 min."""
        answered_at, has_waited = time.monotonic(), False
        while True:
            try:
                submission = self.submission(submission_id)
            except ApiError as error:
                is_late = time.monotonic() - answered_at > _OUTAGE_TIMEOUT_SECONDS
                if is_late or not error.is_temporary:
                    raise
            else:
                yield submission
                if submission.verdict:
                    # The Ladder decides a moment after the verdict, unless tasks are changing.
                    if submission.step != "pending" or has_waited:
                        return
                    has_waited = True
                answered_at = time.monotonic()
            time.sleep(pause_seconds)

    def cancel(self, submission_id: int) -> Submission:
        return self._call(Submission, "POST", "submissions", submission_id, "cancel")

    def leaderboard(self, competition: str, phase: str, revision: int | None = None) -> Leaderboard:
        """A phase's whole leaderboard. `revision` chooses an earlier published ranking."""
        query = {} if revision is None else {"revision": revision}
        path = (*_phase(competition, phase), "leaderboard")
        pages = list(self._pages(LeaderboardPage, *path, **query))
        entries = [entry for page in pages for entry in page.entries]
        return Leaderboard.model_validate(dict(pages[0], entries=entries))

    def _list(self, item: type[Model], *path: object) -> list[Model]:
        """The items of every page of a list."""
        pages = self._pages(_ListPage[item], *path)  # type: ignore[valid-type]
        return [each for page in pages for each in page.items]

    def _pages(self, model: type[Paged], *path: object, **query: int) -> Iterator[Paged]:
        for number in count(1):
            params = query | {"page": number, "per_page": PAGE_SIZE}
            yield (page := self._call(model, "GET", *path, params=params))
            if number * page.per_page >= page.total:
                return

    def _call(self, model: type[Model], method: str, *path: object, **content: Any) -> Model:
        return self._parse(model, self._request(method, *path, **content))

    def _request(self, method: str, *path: object, **content: Any) -> httpx.Response:
        with self._as_api_error():
            response = self._http.request(method, self._url(*path), **content)
        _require_success(response)
        return response

    def _url(self, *path: object) -> str:
        """The site's address may have a path of its own, which stays."""
        return "/".join([self.site, "api/v1", *(quote(str(part), safe="") for part in path)])

    @contextmanager
    def _as_api_error(self) -> Iterator[None]:
        try:
            yield
        except (httpx.RequestError, httpx.InvalidURL) as error:
            raise ApiError(f"{self.site} does not answer: {error}") from error
        except UnicodeEncodeError as error:  # An argument or a file's name was in another encoding.
            raise ApiError(f"This is not UTF-8 text: {error.object[:200]!a}") from error

    def _parse(self, model: type[Model], response: httpx.Response) -> Model:
        try:
            return model.model_validate(_json(response))
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(str(part) for part in first["loc"] if isinstance(part, str))
            fault = "lacks the field" if first["type"] == "missing" else "has an unexpected"
            outcome = "" if response.request.method == "GET" else " It did accept the request."
            raise ApiError(
                f"{self.site} runs another version of pgdl, or is no PGDL site: its response "
                f"{fault} {field}.{outcome} Install the version of pgdl that the site runs.",
                response.status_code,
            ) from error


def site_address(text: str) -> str:
    """A site's address as typed, with any path but no final slash. It must have a scheme."""
    site = text.strip().partition("#")[0].partition("?")[0].rstrip("/")
    if not site.startswith(("http://", "https://")):
        raise ApiError(f"Give the site's whole address, such as https://{site}.")
    return site


def _phase(competition: str, phase: str) -> tuple[str, ...]:
    return "competitions", competition, "phases", phase


def _require_success(response: httpx.Response) -> None:
    if not response.is_success:
        response.read()
        raise ApiError(str(_json(response).get("message", response)), response.status_code)


def _json(response: httpx.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(body := response.json(), dict):
            return body
    raise ApiError(
        f"{response.url} answers {response.status_code}, and not as a PGDL site does. "
        "Its address is that of its front page, as a browser shows it.",
        response.status_code,
    )
