"""What a team says of its method, for the team as a whole or for one submission."""

from enum import StrEnum, auto
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict

from competition.specs.fields import Link, StrictModel
from tasks_data.base.names import name_problem, tidy_name

MAX_DESCRIPTION_LENGTH = 2000
MAX_AFFILIATIONS_LENGTH = 300


class MethodDetail(StrEnum):
    """A field of a method that organizers can require."""

    DESCRIPTION = auto()
    AFFILIATIONS = auto()
    PAPER_URL = auto()
    CODE_URL = auto()
    MAY_PUBLISH_CODE = auto()

    @property
    def label(self) -> str:
        return {
            "description": "a description",
            "affiliations": "affiliations",
            "paper_url": "a link to a paper",
            "code_url": "a link to the code",
            "may_publish_code": "consent to publish the code",
        }[self]


def _plain_text(max_length: int) -> AfterValidator:
    def parse(text: str) -> str:
        lines = "\n".join(map(tidy_name, text.splitlines())).strip()
        if lines and (problem := name_problem(lines.replace("\n", " "), max_length)):
            raise ValueError(f"It {problem}")
        return lines

    return AfterValidator(parse)


class Method(StrictModel):
    """A method's public details, in plain text. What is not given is empty."""

    model_config = ConfigDict(frozen=True)

    description: Annotated[str, _plain_text(MAX_DESCRIPTION_LENGTH)] = ""
    affiliations: Annotated[str, _plain_text(MAX_AFFILIATIONS_LENGTH)] = ""
    paper_url: Link | None = None
    code_url: Link | None = None
    may_publish_code: bool = False

    @classmethod
    def merged(cls, *stored: dict[str, Any] | None) -> "Method":
        """Each detail from the first of these columns that has it."""
        return cls.model_construct(
            **{k: v for each in stored[::-1] for k, v in (each or {}).items()}
        )

    def column(self) -> dict[str, Any] | None:
        return self.model_dump(exclude_defaults=True) or None

    def missing(self, required: list[str]) -> list[MethodDetail]:
        return [MethodDetail(detail) for detail in required if not getattr(self, detail)]
