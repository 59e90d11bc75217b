"""Who is told of what, through a real SMTP server."""

from datetime import timedelta

import pytest
from sqlalchemy import Engine, event

from competition import queue
from competition.access.roles import OPERATOR
from competition.accounts.preferences import choose_topics
from competition.base.errors import Conflict
from competition.mail.events import RULES
from competition.mail.reminders import Reminders
from competition.organizing import competitions, entrants, judging, pages, phases
from competition.organizing.invitations import accept_invitation, invite
from competition.specs.competition import GrantSettings, Rules, Text
from competition.tables import Event, Role, Topic, User
from competition.tables.base import utc_now
from competition.tasks import changes
from ingestion_program.contract.verdicts import Verdict
from tests.support.mail import link_in
from tests.support.site import CLOSES

NEWS = Text(title="News", markdown="Hello")


def organizer(site):
    site.act(competitions.add_organizer, site.user("o").email)


def test_every_event_has_a_rule():
    assert set(RULES) == set(Event)


def test_organizers_hear_of_registrations_together_and_each_person_of_their_approval(site, post):
    site.organize(settings={"registration": "approval"})
    organizer(site), site.user("admin", is_admin=True), site.member("A")
    assert post.subjects() == ["o: Registrations await approval"]
    site.member("B"), site.member("C")
    assert post.subjects() == []
    (later,) = post.collect(minutes=16)
    assert "a@example.org, b@example.org, c@example.org" in later.get_content()
    site.act(entrants.approve_members, [1, 3])
    assert post.subjects() == [f"{each}: Your registration is approved" for each in "ac"]


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ("live", ["scored 100.00", "scored 0.00"]),
        ("ladder", ["scored 100.00", "not a step"]),
        ("sealed", ["not shown yet"] * 2),
    ],
)
def test_a_finished_submission_is_mailed_with_no_more_than_its_page_shows(
    site, post, results, expected
):
    site.organize(results=results, public=["public"])
    member = site.member("A")
    site.member("B"), site.act(competitions.add_organizer, member.email)
    first = site.upload(member)
    site.work(log="SECRET LOG")
    site.upload(member), site.work(lambda gap, number: 1)
    messages = post.collect()
    assert [each["To"] for each in messages] == [member.email] * 2
    assert link_in(messages[0]) == f"/submissions/{first}"
    for message, words in zip(messages, expected, strict=True):
        text = message.get_content()
        assert words in text
        assert ("scored" in text) == ("scored" in words)
        assert not [secret for secret in ("SECRET", "task_a") if secret in text]


def test_an_announcement_reaches_approved_confirmed_members_who_want_it(site, post):
    site.organize(settings={"contact_email": "help@example.org", "forum_url": "https://f.example"})
    _, muted, unconfirmed, removed = map(site.member, "ABCD")
    site.user("stranger")
    choose_topics(site.platform, muted.email, set(Topic) - {Topic.ANNOUNCEMENTS})
    with site.platform.writing() as session:
        session.get(User, unconfirmed.id).is_confirmed = False
    title = "=?utf-8?q?x=0ABcc:_e@example.org?= é"
    site.act(pages.announce, Text(title=title, markdown="Hello <!-- SECRET -->"))
    site.act(pages.retract, site.act(pages.announce, NEWS).id)
    site.act(entrants.remove_member, removed.id)
    (message,) = post.collect()
    assert (message["To"], message["Reply-To"], message["Bcc"]) == (
        "a@example.org",
        "help@example.org",
        None,
    )
    assert message["Subject"].endswith(title.replace("=?", "= ?"))
    text = message.get_content()
    assert ("Hello" in text, "https://f.example/" in text, "SECRET" in text) == (True, True, False)


def test_a_refused_action_tells_nobody(site, post):
    site.organize(closes=CLOSES)
    site.upload(site.member("A")), site.work(), post.collect()
    with pytest.raises(Conflict, match="has submissions"):
        site.organize(closes=CLOSES + timedelta(days=1), tasks=["task_b"])
    assert post.subjects() == []


def test_teams_hear_of_decisions_rescoring_results_and_rules(site, post):
    site.organize(closes=CLOSES)
    a, b, _ = map(site.member, "ABC")
    first, second = site.upload(a), site.upload(b)
    site.work(), post.collect()
    site.act(entrants.disqualify_team, 2, "Copied")
    judging.disqualify(site.platform, OPERATOR, first, "Late")
    assert [each.get_content().splitlines()[0] for each in post.collect()] == [
        "The organizers' reason: Copied",
        "The organizers' reason: Late",
    ]
    site.act(entrants.reinstate_team, 2), judging.reinstate(site.platform, OPERATOR, first)
    judging.rerun(site.platform, OPERATOR, second), site.work()
    assert post.subjects() == [
        "a: Submission 1 is reinstated",
        "b: Submission 2 runs again",
        "b: Your team is reinstated",
    ]
    site.act(changes.confirm_change, site.propose(task_b="task_b")), site.work()
    assert post.subjects() == [f"{each}: Development is being rescored" for each in "ab"]
    site.act(phases.publish_results, "phase-1", CLOSES)
    texts = {each["To"][0]: each.get_content() for each in post.collect()}
    assert "number 2 of 2, with a score of 100.00" in texts["b"]
    assert "Your team is number" not in texts["c"]
    site.act(pages.save_rules, Rules(markdown="Be fair."))
    assert post.subjects() == [f"{each}: The rules have changed" for each in "abc"]


def test_the_ranking_is_read_once_for_all_who_are_told_of_it(site, post):
    site.organize(closes=CLOSES)
    for letter, measure in (("A", lambda gap, _: 1), ("B", lambda gap, _: gap)):
        site.upload(site.member(letter)), site.work(measure)
    post.collect(), site.act(phases.publish_results, "phase-1", CLOSES)
    statements = []
    event.listen(Engine, "before_cursor_execute", note := lambda *a: statements.append(a[2]))
    texts = {each["To"][0]: each.get_content() for each in post.collect()}
    event.remove(Engine, "before_cursor_execute", note)
    assert "number 2 of 2, with a score of 0.00" in texts["a"]
    assert "number 1 of 2, with a score of 100.00" in texts["b"]
    assert sum("published_rankings.entries" in each for each in statements) == 1


def test_a_sealed_phase_says_nothing_of_its_rescoring(site, post):
    site.organize(results="sealed")
    submission = site.upload(site.member("A"))
    site.work(), post.collect()
    judging.rerun(site.platform, OPERATOR, submission), site.work()
    site.act(changes.confirm_change, site.propose(task_b="task_b")), site.work()
    assert post.subjects() == []


def test_each_team_is_reminded_once_of_its_own_deadline_and_told_when_it_moves(site, post):
    now, reminders = utc_now(), Reminders(site.platform)
    site.organize(closes=now + timedelta(hours=30))
    site.member("A"), site.member("B")
    site.act(entrants.grant, 2, "phase-1", GrantSettings(closes=now + timedelta(hours=40)))
    reminders.add_due(now)
    assert post.subjects() == ["b: The deadline of Development has moved"]
    for hours, expected in ((7, "a"), (8, ""), (17, "b"), (18, "")):
        reminders.add_due(now + timedelta(hours=hours))
        assert post.subjects() == [f"{each}: Development closes soon" for each in expected]
    site.organize(closes=None)
    assert ["no longer has a deadline" in each.get_content() for each in post.collect()] == [
        True
    ] * 2


def test_organizers_hear_of_work_with_no_worker_and_of_faults(site, post):
    site.organize()
    now, reminders = utc_now(), Reminders(site.platform)
    site.user("admin", is_admin=True), site.upload(site.member("A"))
    for minutes, expected in ((0, []), (6, ["admin: Work is waiting for a worker"]), (60, [])):
        reminders.add_due(now + timedelta(minutes=minutes))
        assert post.subjects() == expected
    organizer(site)
    while claim := site.claim():
        site.answer(claim, Verdict.PLATFORM_FAULT, error="SECRET PATH")
    queue.sweep(site.platform)
    messages = {each["To"][0]: each.get_content() for each in post.collect()}
    assert "met a fault of the platform: 1." in messages["o"]
    assert "It cost no quota" in messages["a"]
    assert "SECRET" not in messages["a"]


def test_an_invited_person_who_has_no_team_yet_gets_news_and_reminders(site, post):
    site.organize(closes=utc_now() + timedelta(hours=1), settings={"private": True})
    site.act(invite, ["a@example.org", "b@example.org"], Role.PARTICIPANT)
    accept_invitation(site.platform, site.user("a"), link_in(post.collect()[0]).rpartition("/")[2])
    site.user("b"), site.act(pages.announce, NEWS), Reminders(site.platform).add_due(utc_now())
    assert post.subjects() == ["a: Development closes soon", "a: News"]
