"""Data that an earlier release accepted and this one would refuse."""

import pytest
from sqlalchemy import update

from competition.access.lookup import find_competition
from competition.access.roles import OPERATOR
from competition.base.errors import Conflict
from competition.organizing import judging, pages, phases
from competition.specs.competition import Rules
from competition.tables import Phase, Submission, TaskVersion
from competition.tasks import changes
from competition.teams.membership import create_team
from competition.teams.rules import rules_history
from competition.upgrade.stored_data import upgrade_stored_data
from tests.support.scores import add_entry, sweep_all
from tests.support.site import CLOSES
from tests.support.tasks import with_accuracies
from tests.support.upgrades import own_site, upgrade_from

__all__ = ["own_site"]


@pytest.mark.parametrize("is_published", [False, True])
def test_scores_against_impossible_accuracies_await_a_correction(own_site, is_published):
    site, right = own_site, own_site.task_files["task_a"].reference.read_text()
    site.organize(closes=CLOSES)
    submission = add_entry(site, site.member("A"), 0)
    if is_published:
        site.act(phases.publish_results, "phase-1", CLOSES)
    wrong = with_accuracies(right, lambda n, train, test: (train, 100 * test)).encode()
    with site.platform.writing() as session:
        version = session.get(TaskVersion, 1)
        version.manifest = version.manifest | {"reference": site.platform.store.add_bytes(wrong)}
    upgrade_from(site, "0006")
    upgrade_stored_data(site.platform.engine, site.platform.store)
    assert site.report(OPERATOR, submission).is_outdated
    with pytest.raises(Conflict, match="task_a cannot be right"):
        site.act(judging.rerun_outdated, "phase-1")
    if is_published:
        assert site.leaderboard().is_being_revised
    else:
        assert site.leaderboard().ranked == []
        with pytest.raises(Conflict, match="task_a cannot be right"):
            site.act(phases.publish_results, "phase-1", CLOSES)
    site.act(changes.confirm_change, site.act(changes.propose_reference, 1, right.encode()))
    site.act(phases.publish_results, "phase-1", CLOSES)
    sweep_all(site)
    board = site.leaderboard()
    assert (board.ranked[0].score, board.revision) == (100, 1 + is_published)


def test_names_lose_their_control_characters(own_site):
    site = own_site
    site.organize()
    user = site.member("A")
    names = {"a\x1b[2J\nb\u202e.py": "a\ufffd[2J b\ufffd.py", "\n": "Unnamed", "é  x": "é  x"}
    ids = [site.upload(user) for _ in names]
    with site.platform.writing() as session:
        rows = [{"id": key, "name": name} for key, name in zip(ids, names, strict=True)]
        session.execute(update(Submission), rows)
    upgrade_from(site, "0006")
    assert [site.report(user, key).name for key in ids] == list(names.values())


def test_a_demo_that_was_still_training_may_finish(own_site):
    own_site.organize(empty=True, final={"tasks": {"task_b": own_site.manifest("task_b")}})
    upgrade_from(own_site, "0006")
    allowed = own_site.read(lambda s: [s.get(Phase, n).allow_rebuildable_tasks for n in (1, 2)])
    assert allowed == [True, False]


def test_members_keep_the_rules_that_they_had_accepted(own_site):
    site = own_site
    site.organize(settings={"rules": "Be fair."})
    member = site.user("a")
    create_team(site.platform, member, "pgdl", "A", accepts_rules=True)
    upgrade_from(site, "0009")
    site.upload(member)
    site.act(pages.save_rules, Rules(markdown="Be kind."))
    assert [
        each.markdown for each in site.read(rules_history, site.read(find_competition, "pgdl"))
    ] == [
        "Be kind.",
        "Be fair.",
    ]
