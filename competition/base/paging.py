"""Pagination of queries and lists."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Paged(Generic[T]):
    """One page of items. `total` counts the items on all pages."""

    items: Sequence[T]
    total: int
    page: int
    per_page: int

    @property
    def has_more(self) -> bool:
        return self.page * self.per_page < self.total

    def map(self, convert: Callable[[T], U]) -> "Paged[U]":
        return Paged([convert(item) for item in self.items], self.total, self.page, self.per_page)


class Paging(BaseModel):
    """The page that a request asks for."""

    page: int = Field(default=1, ge=1, le=10**6)
    per_page: int = Field(default=100, ge=1, le=1000)

    def of_query(self, session: Session, query: Select[T]) -> Paged[T]:
        total = session.execute(select(func.count()).select_from(query.subquery())).scalar_one()
        items = session.scalars(query.offset(self._offset).limit(self.per_page)).all()
        return Paged(items, total, self.page, self.per_page)

    def of_list(self, items: Sequence[T]) -> Paged[T]:
        return Paged(items[self._offset :][: self.per_page], len(items), self.page, self.per_page)

    @property
    def _offset(self) -> int:
        return (self.page - 1) * self.per_page
