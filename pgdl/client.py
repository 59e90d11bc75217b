"""A typed client for the participants' part of the API.

with Client("https://pgdl.example.org", token) as client:
    submission = client.submit("pgdl", "phase-1", "my_measure")
    *_, finished = client.follow(submission.id)
"""

import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from ingestion_program.contract.packing import Packing
from ingestion_program.contract.submission import read_submission
from pgdl.responses import Account, Competition, Leaderboard, Quota, Submission, Summary, Team
from starting_kit.catalog import submission_path
from tasks_data.base.errors import InputError

T = TypeVar("T")

PAGE_SIZE = 500

_TIMEOUT_SECONDS = 60
_OUTAGE_TIMEOUT_SECONDS = 300


class ApiError(InputError):
    """The site refused, or did not answer, in which case `status` is None."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Every method raises `ApiError`."""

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
        return self._read(Account, self._send("GET", "me"))

    def competitions(self) -> list[Competition]:
        return self._read(list[Competition], self._all("items", "competitions")["items"])

    def competition(self, slug: str) -> Competition:
        return self._read(Competition, self._send("GET", "competitions", slug))

    def create_team(self, competition: str, name: str, *, accept_rules: bool = False) -> Team:
        body = {"name": name, "accept_rules": accept_rules}
        return self._read(Team, self._send("POST", "competitions", competition, "teams", json=body))

    def join_team(self, invitation: str, *, accept_rules: bool = False) -> Team:
        body = {"accept_rules": accept_rules}
        return self._read(Team, self._send("POST", "invitations", invitation, json=body))

    def quota(self, competition: str, phase: str) -> Quota:
        return self._read(Quota, self._send("GET", *_phase(competition, phase), "quota"))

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
        """`path` is a folder, a zip, a .py file or a starting-kit measure's name.

        `framework` is "tensorflow" or "torch", and chooses for files that import neither. Hidden
        files, virtual environments and trackers' folders are left out, unless `include` names them.
        """
        path = submission_path(path)
        file = (path.resolve().name, read_submission(path, Packing(include)).to_zip())
        response = self._request(
            "POST",
            *_phase(competition, phase),
            "submissions",
            files={"file": file},
            data={"name": name, "framework": str(framework or "")},
            # Once it has arrived it counts, however long a busy site takes to answer.
            timeout=httpx.Timeout(_TIMEOUT_SECONDS, read=None),
        )
        return self._read(Submission, _json(response) | {"is_repeat": response.status_code == 200})

    def submissions(self, competition: str, phase: str) -> list[Summary]:
        found = self._all("items", *_phase(competition, phase), "submissions")
        return self._read(list[Summary], found["items"])

    def submission(self, submission_id: int) -> Submission:
        return self._read(Submission, self._send("GET", "submissions", submission_id))

    def follow(self, submission_id: int, pause_seconds: float = 1) -> Iterator[Submission]:
        """Its state after each pause, until it has a verdict. Outlasts a restart of the site."""
        answered_at, has_waited = time.monotonic(), False
        while True:
            try:
                submission = self.submission(submission_id)
            except ApiError as error:
                is_passing = error.status is None or error.status >= 500
                if not is_passing or time.monotonic() - answered_at > _OUTAGE_TIMEOUT_SECONDS:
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
        return self._read(Submission, self._send("POST", "submissions", submission_id, "cancel"))

    def leaderboard(self, competition: str, phase: str, revision: int | None = None) -> Leaderboard:
        """`revision` chooses an earlier published ranking."""
        query = {} if revision is None else {"revision": revision}
        return self._read(
            Leaderboard, self._all("entries", *_phase(competition, phase), "leaderboard", **query)
        )

    def _all(self, key: str, *path: object, **query: int) -> dict[str, Any]:
        """The first page, with the later ones added to its list, and so without page numbers."""
        query["per_page"] = PAGE_SIZE
        answer = page = self._send("GET", *path, params=query)
        while page["page"] * page["per_page"] < page["total"]:
            page = self._send("GET", *path, params=query | {"page": page["page"] + 1})
            answer[key] += page[key]
        return {name: value for name, value in answer.items() if name not in ("page", "per_page")}

    def _send(self, method: str, *path: object, **content: Any) -> dict[str, Any]:
        return _json(self._request(method, *path, **content))

    def _request(self, method: str, *path: object, **content: Any) -> httpx.Response:
        url = "/".join([self.site, "api/v1", *(quote(str(part), safe="") for part in path)])
        try:
            response = self._http.request(method, url, **content)
        except (httpx.RequestError, httpx.InvalidURL) as error:
            raise ApiError(f"{self.site} does not answer: {error}") from error
        if not response.is_success:
            raise ApiError(str(_json(response).get("message", response)), response.status_code)
        return response

    def _read(self, shape: type[T], answer: object) -> T:
        try:
            return TypeAdapter(shape).validate_python(answer)
        except ValidationError as error:
            raise ApiError(
                f"{self.site} does not answer as this version of pgdl expects."
            ) from error


def site_address(text: str) -> str:
    site = text.strip().rstrip("/")
    if not site.startswith(("http://", "https://")):
        raise ApiError(f"Give the site's whole address, such as https://{site}.")
    return site


def _phase(competition: str, phase: str) -> tuple[str, ...]:
    return "competitions", competition, "phases", phase


def _json(response: httpx.Response) -> dict[str, Any]:
    try:
        return dict(response.json())
    except (ValueError, TypeError):
        raise ApiError(
            f"{response.url} answers {response.status_code}, and not as a PGDL site does. "
            "Its address is that of its front page, as a browser shows it.",
            response.status_code,
        ) from None
