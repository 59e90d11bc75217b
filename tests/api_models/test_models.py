from pathlib import Path
from typing import get_args

import pytest

from api_models.competitions import Competition, Phase
from api_models.field_tables import with_current_tables
from api_models.submissions import Submission
from competition.results.reports import State, Step
from competition.tables import Registration, Results

PAGE = Path(__file__).parents[2] / "docs/api.md"


def test_the_docs_list_the_fields_that_the_api_sends():
    page = PAGE.read_text("utf-8")
    assert page == with_current_tables(page), "Run: python -m api_models.field_tables docs/api.md"
    for field in ("left_today", "queue_place", "is_being_revised", "best_rank"):
        assert with_current_tables(page.replace(f"| `{field}` |", "| `stale` |")) == page
        assert f"| `{field}` |" in page


@pytest.mark.parametrize(
    ("literal", "enum"),
    [
        (Submission.model_fields["state"].annotation, State),
        (get_args(Submission.model_fields["step"].annotation)[0], Step),
        (Phase.model_fields["results"].annotation, Results),
        (Competition.model_fields["registration"].annotation, Registration),
    ],
)
def test_the_api_can_send_every_value_that_the_site_has(literal, enum):
    assert set(get_args(literal)) == set(enum)
