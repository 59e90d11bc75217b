"""The leaderboard, its exports, the comparison, a history, a report and a task's fitness."""

import csv
import io
import re
from datetime import timedelta

import pytest

from competition.organizing import phases
from competition.queue.checks import claim_check
from competition.tasks import changes
from tests.support.scores import add_entry, sweep_all, wide_site, wide_task_files
from tests.support.site import NOON
from tests.support.visitor import Visitor

__all__ = ["wide_site", "wide_task_files"]

PHASE = "/competitions/pgdl/phases/phase-1"
COMPARISON = "/competitions/pgdl/phases/phase-2/comparison"
CLOSES = NOON + timedelta(days=1)
FORMULA, MARKUP = "=SUM(1;2)", "Ünï <b>&"


@pytest.fixture
def teams(wide_site):
    """Best first. The second has two entries, and the last upload."""
    site = wide_site
    site.organize(
        ("task_a", "task_b"),
        closes=CLOSES,
        final={"results": "sealed", "allow_shared_tasks": True, "closes": CLOSES},
    )
    users = [site.member(*each) for each in zip("ABC", (MARKUP, "Beta", FORMULA), strict=True)]
    for user, noise in zip(users, (0.1, 0.11, 1000), strict=True):
        add_entry(site, user, noise)
    add_entry(site, users[1], 2, now=NOON + timedelta(hours=1))
    sweep_all(site)
    return users


def listed(page):
    body = page.partition("<tbody>")[2]
    return [name[:3] for name in re.findall("<bdi>(.*?)</bdi>", body)]


def test_the_leaderboard_says_when_all_teams_are_level(wide_site, visitor):
    wide_site.organize(("task_a", "task_b"))
    for name in "AB":
        add_entry(wide_site, wide_site.member(name, f"Team {name}"), 0)
    sweep_all(wide_site)
    assert "No other team can be told from it" in visitor.read(f"{PHASE}/leaderboard")


def test_the_leaderboard_marks_sorts_searches_and_pages(teams, visitor):
    def read(query=""):
        return visitor.read(f"{PHASE}/leaderboard{query}")

    page = read()
    assert "Of the 2 behind it, 1 cannot be told from it" in page
    assert re.search(
        r"(?s)Beta.*1\u20132\s+<small[^>]*>Level with the leader.*SUM.*No better", page
    )
    assert page.count('role="img"') == page.count('class="chance"') - 1 == 2
    assert "<b>" not in page
    assert listed(page) == ["Ünï", "Bet", "=SU"]
    assert listed(read("?sort=team")) == ["=SU", "Bet", "Ünï"]
    assert (
        listed(read("?sort=entries")) == listed(read("?sort=last_upload")) == ["Bet", "Ünï", "=SU"]
    )
    assert listed(read("?sort=task&task=task_b&reverse=true"))[0] == "=SU"
    assert listed(read("?search=+üNÏ")) == ["Ünï"]
    second = read("?sort=team&per_page=1&page=2")
    assert listed(second) == ["Bet"]
    assert "?sort=team&amp;per_page=1&amp;page=3" in second
    assert "No team of that name" in read("?search=%25")
    assert "ends before this page" in read("?page=9")
    assert visitor.client.get(f"{PHASE}/leaderboard?sort=secret").status_code == 400
    found = visitor.client.get(f"/api/v1{PHASE}/leaderboard?search=BETA").json
    assert [(entry["rank"], entry["entries"]) for entry in found["entries"]] == [(2, 2)]


def test_the_exports_say_what_the_api_says_and_hold_no_formula(teams, visitor):
    get = visitor.client.get
    board = get(f"/api/v1{PHASE}/leaderboard").json
    assert get(f"{PHASE}/leaderboard.json").json == board | {"per_page": 3}
    content = get(f"{PHASE}/leaderboard.csv").data
    assert content == get(f"/api/v1{PHASE}/leaderboard.csv").data
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert [row["team"] for row in rows] == [MARKUP, "Beta", f"'{FORMULA}"]
    for row, entry in zip(rows, board["entries"], strict=True):
        for key in ("rank", "worst_rank", "score", "standard_error", "within_chance", "entries"):
            assert row[key] == str(entry[key])
        assert row["task_b standard_error"] == str(entry["task_standard_errors"]["task_b"])


def test_a_score_is_marked_while_it_is_from_before_a_change_of_tasks(site, app, visitor):
    organizer = Visitor(app, site.user("admin", is_admin=True))

    def marks():
        (entry,) = visitor.client.get(f"/api/v1{PHASE}/leaderboard").json["entries"]
        review = organizer.read("/competitions/pgdl/organize/phases/phase-1/review")
        pages = (visitor.read(f"{PHASE}/leaderboard"), review)
        return {entry["is_outdated"], *("on outdated tasks" in page for page in pages)}

    site.organize()
    site.upload(site.member("A"))
    site.work()
    change_id = site.act(changes.propose_path, "phase-1", "/srv/tasks")
    added = {"task_b": site.manifest("task_b")}
    changes.record_check_result(site.platform, claim_check(site.platform), added, [])
    assert marks() == {False}
    site.act(changes.confirm_change, change_id)
    assert marks() == {True}
    site.work()
    assert marks() == {False}


def test_the_phases_are_compared_once_published(teams, wide_site, visitor):
    for user, noise in zip(teams[:2], (1, 0), strict=True):
        add_entry(wide_site, user, noise, phase="phase-2")
    assert "Not published yet" in visitor.read(COMPARISON)
    wide_site.act(phases.publish_results, "phase-2", CLOSES)
    rose, fell = visitor.client.get(f"/api/v1{COMPARISON}").json["items"]
    before = wide_site.leaderboard().entries[1].score
    assert (rose["team"], rose["before"]["rank"], rose["after"]["score"]) == ("Beta", 2, 100)
    assert rose["change"] == pytest.approx(100 - before)
    assert rose["percent_change"] == pytest.approx(100 * (100 - before) / before)
    page = visitor.read(COMPARISON)
    assert f"+{100 - before:.2f}" in page
    assert f"\N{MINUS SIGN}{-fell['percent_change']:.1f}%" in page
    assert f"Beta: from {before:.2f} to 100.00" in page
    assert visitor.client.get(f"{PHASE}/comparison").status_code == 404


def test_a_history_is_its_teams_own(teams, app, client_of):
    path = f"{PHASE}/teams/2/history"
    page = Visitor(app, teams[1]).read(path)
    assert re.findall(r'href="/submissions/(\d+)"', page) == ["4", "2"]
    assert page.count('role="img"') == 2
    attempts = client_of(teams[1]).get(f"/api/v1{path}").json["items"]
    assert [(each["is_record"], len(each["tasks"])) for each in attempts] == [(True, 2), (False, 2)]
    assert Visitor(app, teams[0]).client.get(path).status_code == 404


def test_a_team_gets_the_charts_of_exactly_the_tasks_that_are_released(
    teams, wide_site, app, client_of
):
    site, api = wide_site, client_of(teams[0])

    def charted():
        page = Visitor(app, teams[0]).read("/submissions/1")
        names = [
            task["task"] for task in api.get("/api/v1/submissions/1/diagnostics").json["tasks"]
        ]
        assert re.findall(r"Conditioning pairs of (\w+)", page) == names
        return names

    assert charted() == []
    site.act(phases.delete_phase, "phase-2")
    site.act(phases.release_tasks, "phase-1", CLOSES)
    assert charted() == ["task_a", "task_b"]
    task = api.get("/api/v1/submissions/1/diagnostics").json["tasks"][0]
    assert min(pair["score"] for pair in task["diagnostics"]["pairs"]) == task["score"]
    assert task["diagnostics"]["kendall_tau"] > 0.8
    assert task["models"][1]["hyperparameters"] == {f"axis_{n}": str(n // 4) for n in range(5)}
    with site.platform.writing() as session:
        changes.find_task(session, changes.OPERATOR, "pgdl", 2).withdrawn = True
    assert charted() == ["task_a"]


def test_organizers_are_warned_of_a_task_that_cannot_separate_measures(site, app, client_of):
    site.organize()
    admin = site.user("admin", is_admin=True)
    pages, home = Visitor(app, admin), "/competitions/pgdl/organize"
    assert "Awaits a worker" in pages.read(f"{home}/tasks")
    sweep_all(site)
    assert "may not separate measures" in pages.read(home)
    assert "one time in twenty, so this task" in pages.read(f"{home}/tasks/1")
    fitness = client_of(admin).get("/api/v1/competitions/pgdl/tasks/1/fitness").json["fitness"]
    assert (fitness["models"], fitness["test_examples"], len(fitness["warnings"])) == (8, 20, 2)


def test_the_worked_example_adds_up(visitor):
    page = visitor.read("/scoring")
    told, entropy, score = map(
        float, re.search(r"([\d.]+) / ([\d.]+) = \D+([\d.]+)", page).groups()
    )
    assert 100 * told / entropy == pytest.approx(score, abs=0.06)
    # One answer in four is yes, and half of the time the measure leaves it a toss-up.
    assert re.search(r"entropy of 0.81 bits. The second tells\s+0.31 bits", page)
