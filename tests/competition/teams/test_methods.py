"""Descriptions of methods, the details that organizers require, and identical programs."""

import csv
import io
from zipfile import ZipFile

import pytest
from pydantic import ValidationError

from competition import queue
from competition.access.roles import OPERATOR
from competition.base.errors import Conflict, NotAllowed, NotFound
from competition.organizing import entrants, phases, review
from competition.organizing.identical import identical_programs
from competition.specs.methods import Method
from competition.submissions import actions
from competition.teams.methods import describe_own_team
from starting_kit.catalog import SAMPLE
from tests.support.site import CLOSES, MEASURE

PAPER = "https://example.org/paper"


def test_an_entry_shows_its_own_details_then_those_carried_and_then_its_teams(site):
    site.organize(final={"results": "sealed"})
    a, rival = site.member("A"), site.member("B")
    submission = site.upload(a)
    site.work(), site.carry(), site.work()
    describe_own_team(site.platform, a, "pgdl", Method(description="Ours", affiliations="A lab"))
    actions.describe(site.platform, a, submission, Method(description="This one", paper_url=PAPER))
    with pytest.raises(NotFound):
        actions.describe(site.platform, rival, submission, Method())
    expected = Method(description="This one", affiliations="A lab", paper_url=PAPER).column()
    assert site.leaderboard().ranked[0].method.column() == expected
    assert site.leaderboard(OPERATOR, "phase-2").ranked[0].method.column() == expected


@pytest.mark.parametrize(
    "given",
    [
        {"paper_url": "javascript:alert(1)"},
        {"code_url": "https://bank.example@evil.example/"},
        {"description": "x" * 2001},
        {"affiliations": "a\0b"},
        {"description": "\u202eevil"},
    ],
)
def test_a_method_is_plain_text_and_links(given):
    with pytest.raises(ValidationError):
        Method(**given)


def test_results_wait_for_required_details_of_the_leading_teams(site):
    required = {"required_details": ["description", "may_publish_code"], "required_of_first": 1}
    site.organize(closes=CLOSES, settings=required)
    a = site.member("A")
    site.upload(a), site.work(), site.upload(site.member("B")), site.work()
    with pytest.raises(
        Conflict, match=r"Team A lacks a description and consent to publish the code\."
    ):
        site.act(phases.publish_results, "phase-1", CLOSES)
    with pytest.raises(NotAllowed, match="Only a team can consent"):
        site.act(entrants.describe_team, 1, Method(may_publish_code=True))
    describe_own_team(site.platform, a, "pgdl", Method(description="Ours", may_publish_code=True))
    site.act(phases.publish_results, "phase-1", CLOSES)
    with pytest.raises(Conflict, match="require consent"):
        describe_own_team(site.platform, a, "pgdl", Method(description="Ours"))
    archive = ZipFile(
        io.BytesIO(b"".join(site.act(review.download_finalists, "phase-1", 1).chunks))
    )
    (row,) = csv.DictReader(io.StringIO(archive.read("index.csv").decode("utf-8-sig")))
    assert (row["members"], row["may_publish_code"]) == ("a <a@example.org>", "True")


def test_identical_programs_of_different_teams_are_flagged_whatever_their_layout(site):
    site.organize()
    a, b, c = map(site.member, "ABC")
    sample = (SAMPLE / "complexity.py").read_bytes()
    disguised = (
        b'"""Ours."""\r\ndef complexity( model,\r\n dataset ):  # new\r\n\treturn (1.00)\r\n'
    )
    different = MEASURE.replace(b"1.0", b"2.0")
    for user, code in (
        *((a, MEASURE), (b, disguised), (c, different), (c, different + b"# again")),
        *((a, sample), (c, sample)),
    ):
        site.upload(user, content=code)
    site.work()
    for _ in range(6):
        queue.sweep(site.platform)
    (program,) = site.read(identical_programs, OPERATOR, "pgdl")
    assert [each.submission_id for each in program.submissions] == [1, 2]
    flags = [
        each.same_program_as for each in site.read(review.finalists, OPERATOR, "pgdl", "phase-1")
    ]
    assert flags == [["Team B"], ["Team A"], []]
