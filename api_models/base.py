"""The base class of every API response, and the fields of a paged one."""

from pydantic import BaseModel, ConfigDict


class ResponseModel(BaseModel):
    """Copies the fields that it names from a row or a report. No other value leaves the site."""

    model_config = ConfigDict(from_attributes=True, extra="ignore", use_attribute_docstrings=True)


class PageNumbers(ResponseModel):
    """Where one page lies in a list of `total` items."""

    total: int
    page: int
    per_page: int
