"""What a team says of its method."""

from api_models.base import ResponseModel


class Method(ResponseModel):
    description: str
    affiliations: str
    paper_url: str | None
    code_url: str | None
    may_publish_code: bool
