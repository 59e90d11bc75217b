"""An upload that arrived in time counts, whatever organizers did while it waited."""

import pytest

from competition.base.errors import Conflict, NotAllowed
from competition.organizing import carrying, phases
from competition.tables.base import utc_now
from tests.support.scores import add_entry, finish_run, sweep_all
from tests.support.site import CLOSES

PERFECT, POOR = 0, 5


def ranked_teams(site, **which):
    sweep_all(site)
    return [row.team for row in site.leaderboard(**which).ranked]


def test_it_revises_a_published_ranking(site):
    site.organize(closes=CLOSES)
    add_entry(site, site.member("A"), POOR)
    site.act(phases.release_tasks, "phase-1", CLOSES)
    user = site.member("B")
    with pytest.raises(NotAllowed, match="closed on"):
        site.upload(user, utc_now())
    add_entry(site, user, PERFECT)
    assert (ranked_teams(site), ranked_teams(site, revision=1)) == (
        ["Team B", "Team A"],
        ["Team A"],
    )
    assert "Team B had arrived in time" in site.leaderboard().revisions[1].reason


@pytest.mark.parametrize("is_published", [False, True])
def test_it_is_carried_before_or_after_the_final_is_published(site, is_published):
    site.organize(closes=CLOSES, final={"takes_uploads": False})
    first = add_entry(site, site.member("A"), POOR)
    site.carry()
    finish_run(site, first + 1, POOR)
    if is_published:
        site.act(phases.publish_results, "phase-2", CLOSES)
    late = add_entry(site, site.member("B"), POOR)
    if not is_published:
        with pytest.raises(Conflict, match="of Team B is not what"):
            site.act(phases.publish_results, "phase-2", CLOSES)
    site.act(carrying.carry, "phase-1", CLOSES)
    finish_run(site, late + 1, PERFECT)
    site.act(phases.publish_results, "phase-2", CLOSES)
    assert ranked_teams(site, phase="phase-2") == ["Team B", "Team A"]
    assert site.leaderboard(phase="phase-2").revision == 1 + is_published
