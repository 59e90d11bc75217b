"""Decorators that declare an API route: its authentication, its input and its response."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache, partial
from typing import Any, cast

from apiflask import APIBlueprint
from apiflask.fields import UploadFile
from apiflask.schemas import EmptySchema, FileSchema
from pydantic import BaseModel, create_model, field_validator
from werkzeug.datastructures import FileStorage

from api_models.base import PageNumbers, ResponseModel
from competition.base.paging import Paging
from competition.tables import User
from web.api.auth import auth

COMPETITION = "/competitions/<slug:slug>"
PHASE = f"{COMPETITION}/phases/<slug:phase_slug>"
SUBMISSION = "/submissions/<int:submission_id>"

NOT_MODIFIED = {304: "`If-None-Match` has the present ETag."}
RESUMABLE = NOT_MODIFIED | {
    206: "The bytes that `Range` asks for.",
    412: "`If-Match` lacks the present ETag: the file has changed.",
    416: "`Range` starts beyond the end of the file.",
}

View = Callable[..., Any]


class FileForm(BaseModel):
    file: UploadFile

    @field_validator("file", mode="before")
    @classmethod
    def _is_a_file(cls, file: object) -> object:
        if not isinstance(file, FileStorage):
            raise ValueError("Send a file as this field of a multipart form.")
        return file


class NewName(BaseModel):
    name: str


class RescoreConsent(BaseModel):
    rescore: bool = False


class Reason(BaseModel):
    reason: str


class PublicReason(BaseModel):
    """Shown with the revision, if the action revises a published ranking."""

    reason: str = ""


class Routes:
    """An API blueprint, with the decorators `get`, `post`, `put` and `delete`.

    A view gets its input as `body`, `query` and `paging`. Without `gives` it responds with 204.
    """

    def __init__(self, name: str) -> None:
        self.blueprint = APIBlueprint(
            f"api_{name}", __name__, tag=name.capitalize(), url_prefix="/api/v1"
        )
        self.get, self.post, self.put, self.delete = (
            partial(self._route, method) for method in ("GET", "POST", "PUT", "DELETE")
        )

    def _route(
        self,
        method: str,
        path: str,
        *,
        takes: type[BaseModel] | None = None,
        query: type[BaseModel] | None = None,
        gives: type | None = None,
        lists: type | None = None,
        sends: str | None = None,
        status: int = 200,
        public: bool = False,
        other_statuses: Mapping[int, str] | None = None,
    ) -> Callable[[View], View]:
        """Declare a route. `takes` is the model of its body, and `public` makes a token optional.

        The response is `gives`, a `ResponseModel` or a dataclass to send whole; or a page of
        `lists`; or a file whose media type is `sends`. `other_statuses` describes the other
        responses that a client should expect. Those below 300 have the same kind of body.
        """
        api = self.blueprint
        steps = [
            api.route(path, methods=[method]),
            api.auth_required(auth, optional=cast(Any, public)),
        ]
        if takes:
            place = "files" if issubclass(takes, FileForm) else "json"
            steps.append(api.input(takes, place, arg_name="body"))
        if query:
            steps.append(api.input(query, "query", arg_name="query"))
        if lists:
            steps.append(api.input(Paging, "query", arg_name="paging"))
            gives = page_of(lists)
        if sends:
            steps.append(api.output(FileSchema(), content_type=sends))
        elif gives:
            steps.append(api.output(_as_model(gives), status))
        else:
            steps.append(api.output(EmptySchema, 204))
        if other_statuses:
            steps.append(api.doc(responses=dict(other_statuses)))

        def register(view: View) -> View:
            for step in reversed(steps):
                view = step(view)
            return view

        return register


def caller() -> User:
    """The owner of the request's token, in a route that is not public."""
    return cast(User, auth.current_user)


def optional_caller() -> User | None:
    return auth.current_user


@cache
def _as_model(shape: Any) -> type[ResponseModel]:
    """Make a model of a dataclass, which APIFlask accepts only nested inside a model."""
    if issubclass(shape, ResponseModel):
        return shape
    every: dict[str, Any] = {field.name: field.type for field in fields(shape)}
    return create_model(shape.__name__, __base__=ResponseModel, __doc__=shape.__doc__, **every)


def page_of(item: Any) -> type[ResponseModel]:
    return create_model(f"{item.__name__}List", __base__=PageNumbers, items=list[item])
