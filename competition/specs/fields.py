"""The kinds of value that settings and requests share, each with its check."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from competition.base.email_addresses import mailable_email
from competition.base.errors import RequestError
from competition.base.text import clean_name

SLUG_PATTERN = "[a-z0-9][a-z0-9_-]{0,49}"
MAX_TITLE_LENGTH = 120
MAX_MARKDOWN_LENGTH = 50_000
MAX_LINK_LENGTH = 500


class StrictModel(BaseModel):
    """Rejects unknown keys, and accepts a number where text is expected."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


def _parse_slug(text: str) -> str:
    if not re.fullmatch(SLUG_PATTERN, text):
        raise ValueError("Write up to 50 of a-z, 0-9, - and _, starting with a letter or a digit.")
    return text


def _parse_title(text: str) -> str:
    try:
        return clean_name(text, "A title", MAX_TITLE_LENGTH)
    except RequestError as error:
        raise ValueError(str(error)) from None


def _parse_time(value: object, parse: ValidatorFunctionWrapHandler) -> object:
    # Pydantic would read the year 2027 as that many seconds after 1970.
    if re.match(r"\d{4}-", str(value)):
        try:
            return parse(value)
        except ValidationError as error:
            if "outside expected range" in (reason := error.errors()[0]["msg"]):
                raise ValueError(f"There is no such time: {reason.split(', ')[-1]}.") from None
    raise ValueError("Write a time with its zone: 2027-01-10T00:00:00Z or 2027-01-10T09:00+02:00.")


def _to_utc(instant: datetime) -> datetime:
    if not 1970 <= instant.year < 3000:
        raise ValueError("The year must lie between 1970 and 2999.")
    return instant.astimezone(UTC)


def _reject_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("Write a number.")
    return value


def _parse_email(text: str) -> str:
    try:
        return mailable_email(text)
    except RequestError as error:
        raise ValueError(str(error)) from None


def _parse_link(text: str) -> str:
    with suppress(ValidationError):
        url = HttpUrl(text.strip())
        if len(str(url)) <= MAX_LINK_LENGTH and not (url.username or url.password):
            return str(url)
    raise ValueError(
        f"Write a link that starts with https://, of up to {MAX_LINK_LENGTH} characters."
    )


def _parse_task_name(text: str) -> str:
    """Validate a task's shown name, which is also the folder's name once it is released."""
    name = text.strip()
    if not re.fullmatch(r"\w([\w .-]{0,48}\w)?", name):
        raise ValueError(
            "Write up to 50 letters, digits and _, with spaces, - and . only between them."
        )
    return name


def _normalize_line_breaks(text: object) -> object:
    """Before the length is checked, since a browser sends two characters for each."""
    return text.replace("\r\n", "\n") if isinstance(text, str) else text


NOT_BOOLEAN = BeforeValidator(_reject_boolean)

Instant = Annotated[AwareDatetime, WrapValidator(_parse_time), AfterValidator(_to_utc)]
Slug = Annotated[
    str, AfterValidator(_parse_slug), Field(json_schema_extra={"pattern": f"^{SLUG_PATTERN}$"})
]
Title = Annotated[str, AfterValidator(_parse_title)]
Link = Annotated[str, AfterValidator(_parse_link)]
TaskName = Annotated[str, AfterValidator(_parse_task_name)]
Count = Annotated[int, Field(ge=1, le=10**9), NOT_BOOLEAN]
Email = Annotated[str, AfterValidator(_parse_email)]
Markdown = Annotated[
    str, StringConstraints(max_length=MAX_MARKDOWN_LENGTH), BeforeValidator(_normalize_line_breaks)
]
