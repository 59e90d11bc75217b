"""Carrying waits for the end of a phase, can be redone, and names what went."""

from datetime import timedelta

import pytest

from competition.access.roles import OPERATOR, visible_phase
from competition.base.errors import Conflict, NotAllowed
from competition.organizing import carrying, closing, entrants, judging, phases
from competition.results.phase_comparison import compare_phases
from competition.specs.competition import GrantSettings
from competition.submissions import actions
from tests.support.scores import add_entry, finish_run
from tests.support.site import CLOSES

HOUR = timedelta(hours=1)
PERFECT, POOR = 0, 5


@pytest.fixture
def user(site):
    site.organize(closes=CLOSES, final={"takes_uploads": False, "max_submissions": 1})
    return site.member("A")


def extend(site):
    site.act(entrants.grant, 1, "phase-1", GrantSettings(closes=CLOSES + 9 * HOUR))


def preview(site):
    carries = site.read(carrying.preview_carry, OPERATOR, "pgdl", "phase-1", CLOSES)
    return [(each.submission_id, each.action, each.carried_as) for each in carries]


def shifts(site, viewer):
    with site.platform.reading() as session:
        return compare_phases(
            session, viewer, visible_phase(session, None, "pgdl", "phase-2")
        ).shifts


def test_nothing_is_carried_while_a_team_can_upload_or_a_run_goes_on(site, user):
    add_entry(site, user, POOR)
    extend(site)
    for now, cause in ((CLOSES - HOUR, "has not closed"), (CLOSES, "may upload")):
        with pytest.raises(Conflict, match=f"{cause}.*close it now"):
            site.act(carrying.carry, "phase-1", now)
    better = site.upload(user, CLOSES)
    site.act(closing.close_phase, "phase-1", CLOSES + HOUR)
    with pytest.raises(NotAllowed, match="closed on"):
        site.upload(user, CLOSES + HOUR)
    with pytest.raises(Conflict, match="unfinished"):
        site.act(carrying.carry, "phase-1", CLOSES + HOUR)
    finish_run(site, better, PERFECT)
    (carried,) = site.act(carrying.carry, "phase-1", CLOSES + HOUR)
    assert carried.submission_id == better


@pytest.mark.parametrize("is_scored", [True, False])
def test_carrying_again_replaces_and_refunds_an_entry_that_was_beaten(site, user, is_scored):
    first = add_entry(site, user, POOR)
    site.carry()
    copy, later = first + 1, CLOSES + 2 * HOUR
    if is_scored:
        finish_run(site, copy, PERFECT)
    assert preview(site) == [(first, "keep", copy)]
    extend(site)
    cause = "A team may upload to Development" if is_scored else "unfinished"
    with pytest.raises(Conflict, match=cause):
        site.act(phases.publish_results, "phase-2", later)
    better = add_entry(site, user, PERFECT, now=CLOSES)
    site.act(closing.close_phase, "phase-1", later)
    with pytest.raises(Conflict, match="of Team A is not what" if is_scored else cause):
        site.act(phases.publish_results, "phase-2", later)
    assert preview(site) == [(better, "carry", None), (first, "withdraw", copy)]
    site.carry(later)
    finish_run(site, better + 1, POOR)
    assert preview(site) == [(better, "keep", better + 1)]
    assert [row.submission_id for row in site.leaderboard(user, "phase-2").rows] == [better + 1]
    report = site.report(user, copy)
    assert (report.is_withdrawn, report.score, report.uses_quota) == (True, None, False)
    with pytest.raises(Conflict, match="withdrawn"):
        judging.rerun(site.platform, OPERATOR, copy)
    site.act(phases.publish_results, "phase-2", later)
    with pytest.raises(Conflict, match="is over"):
        site.carry(later)


def test_the_comparison_sets_a_pick_against_its_own_score(site, user):
    picked, best = add_entry(site, user, POOR), add_entry(site, user, PERFECT)
    actions.pick(site.platform, user, picked, is_picked=True)
    site.carry()
    finish_run(site, best + 1, PERFECT)
    with pytest.raises(Conflict, match="have been carried"):
        actions.pick(site.platform, user, picked, is_picked=False)
    for _ in range(2):
        (own,), (public,) = shifts(site, user), shifts(site, None)
        assert (own.before.submission_id, own.is_same_program) == (picked, True)
        assert own.before.score == public.before.score == site.report(user, picked).score < 100
        assert (own.name, public.name, public.before.submission_id) == ("complexity.py", None, None)
        site.act(phases.publish_results, "phase-1", CLOSES)
