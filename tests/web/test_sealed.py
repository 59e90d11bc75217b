"""Walks every route as everyone who must not know, and looks for planted secrets."""

import io
import re
from zipfile import ZipFile

import pytest
from sqlalchemy import delete, select, update

from competition import queue
from competition.access.roles import OPERATOR
from competition.organizing import competitions, images, pages, phases
from competition.specs.competition import Draft, Text
from competition.submissions.eligibility import own_team
from competition.tables import Board, Competition, Evaluation, ModelRun, Phase, Table, TaskRun
from ingestion_program.contract.verdicts import Verdict
from tests.support.site import MEASURE, NOON
from tests.support.visitor import Visitor

PUBLIC = """
    static bootstrap.static openapi.spec home.front home.sample home.kit home.health
    home.torch_sample home.installable_kit
    login.form login.logout signup.form signup.register signup.forgot signup.mail_link
    signup.welcome signup.follow account.show account.create_token account.revoke account.password
    competitions.page competitions.rules competitions.announcements competitions.data
    results.show submissions.index submissions.upload
    teams.show teams.create teams.leave teams.renew teams.invitation teams.join
    api_account.me api_account.list_tokens api_account.create_token api_account.revoke
    api_competitions.list_competitions api_competitions.get_competition
    api_competitions.list_announcements api_leaderboards.get_leaderboard
    api_teams.create api_teams.join api_teams.get_team api_teams.leave api_teams.renew_invitation
    api_teams.get_quota api_submissions.submit api_submissions.list_submissions
    api_workers.get_environments metrics.scrape api_tasks.kit api_tasks.list_tasks
    home.metric results.export_csv results.export_json results.comparison
    api_leaderboards.export_leaderboard api_leaderboards.compare
    login.start login.callback unsubscribe.page account.rename account.change_address
    account.new_address account.confirm_address account.choose_mail account.disconnect
    account.download_data account.delete api_account.rename api_account.change_address
    api_account.delete api_account.download_data api_account.get_mail_topics
    api_account.set_mail_topics competitions.accept_changed_rules competitions.image
    competitions.results_archive api_leaderboards.results_archive api_competitions.list_rules
    competitions.fingerprint api_results.fingerprint
    api_images.download teams.rename teams.describe teams.invited teams.accept api_teams.rename
    api_teams.describe api_teams.accept_changed_rules api_invitations.accept
"""
FOR_THE_OWNER = """
    submissions.show submissions.download submissions.rename submissions.cancel submissions.pick
    api_submissions.get_submission api_submissions.download api_submissions.rename
    api_submissions.cancel api_submissions.pick
    results.history api_results.team_history api_results.diagnose
    submissions.describe api_submissions.describe
"""
FOR_ORGANIZERS = """
    overview.new overview.create overview.show overview.save overview.publish
    overview.add_organizer overview.remove_organizer overview.switch_view overview.export_file
    overview.export_bundle overview.audit fleet.index api_workers.get_fleet
    texts.index texts.page texts.save_page texts.delete_page texts.rules texts.save_rules
    texts.announcement texts.announce texts.retract
    phases.index phases.edit phases.add phases.save phases.delete phases.publish phases.release
    phases.close phases.rerun_outdated tasks.rename api_tasks.rename api_phases.close
    api_judging.list_outdated api_judging.rerun_outdated
    phases.preview_carry phases.carry runtimes.show runtimes.preview runtimes.change
    competitions.task tasks.index tasks.upload tasks.from_path tasks.task tasks.correct
    tasks.withdraw tasks.change tasks.confirm tasks.discard
    entrants.index entrants.participants entrants.approve entrants.remove entrants.team
    entrants.grant entrants.disqualify entrants.reinstate
    judging.finalists judging.download_code judging.baseline judging.enter_baseline judging.runs
    judging.run judging.values judging.rerun judging.disqualify judging.reinstate
    api_competitions.create api_competitions.update api_competitions.publish
    api_competitions.set_rules api_competitions.add_page api_competitions.replace_page
    api_competitions.delete_page api_competitions.announce api_competitions.retract
    api_competitions.list_organizers api_competitions.add_organizer
    api_competitions.remove_organizer api_competitions.audit api_competitions.export_file
    api_competitions.export_bundle
    api_phases.add api_phases.update api_phases.delete api_phases.publish api_phases.release
    api_phases.preview_carry api_phases.carry
    api_runtimes.get_runtime api_runtimes.preview api_runtimes.change
    api_tasks.download api_tasks.upload api_tasks.from_path api_tasks.correct api_tasks.withdraw
    api_tasks.list_changes api_tasks.get_change api_tasks.confirm api_tasks.discard
    api_entrants.list_teams api_entrants.participants api_entrants.approve api_entrants.remove
    api_entrants.grant api_entrants.disqualify api_entrants.reinstate
    api_judging.enter_baseline api_judging.list_finalists api_judging.download_code
    api_judging.list_runs api_judging.get_run api_judging.values api_judging.rerun
    api_judging.disqualify api_judging.reinstate api_results.task_fitness
    overview.export_submissions overview.export_people texts.upload_image texts.delete_image
    phases.benchmark tasks.move entrants.grants entrants.identical entrants.rename
    entrants.describe invitations.index invitations.invite invitations.links invitations.revoke
    api_phases.open_benchmark api_phases.move_task api_entrants.rename api_entrants.describe
    api_entrants.list_grants api_entrants.people api_entrants.submissions
    api_entrants.approve_many api_judging.list_identical api_images.list_images api_images.upload
    api_images.delete api_invitations.list_invitations api_invitations.links
    api_invitations.invite api_invitations.revoke
"""
SECRETS = {
    "a score": "73.1",
    "a value": "0.424242",
    "a log": "SECRET LOG",
    "an error": "SECRET ERROR",
    "a model's name": "model_5",
    "reference data": "test_acc",
    "a hyperparameter": "axis_1",
    "a standard error": "58.2",
    "a layer's argument": "dtype = ",
    "a task's name": "task_a",
    "a later task's name": "task_b",
}
OWNERS_SECRETS = {"its code": "SECRET CODE", "its address": "a@example.org"}

# Valid input, so that what refuses a stranger is their lack of a right.
PHASE = {"slug": "phase-1", "title": "T", "opens": "2020-01-01T00:00:00Z"}
TEXT = {"title": "T", "markdown": "M"}
BODIES = {
    "api_competitions.create": {"slug": "new", "title": "T", "organizer": "b@example.org"},
    "api_competitions.update": {"title": "T"},
    "api_competitions.set_rules": {"markdown": "M"},
    "api_competitions.add_page": TEXT,
    "api_competitions.replace_page": TEXT,
    "api_competitions.announce": TEXT,
    "api_phases.add": PHASE,
    "api_phases.update": PHASE,
    "api_runtimes.preview": {},
    "api_runtimes.change": {},
    "api_entrants.grant": {},
    "api_tasks.rename": {"name": "N"},
    "api_judging.download_code": {},
    "api_phases.move_task": {"task_id": 2},
    "api_entrants.approve_many": {"members": [1]},
    "api_invitations.invite": {"addresses": "c@example.org"},
    **{f"api_{each}.describe": {} for each in ("entrants", "submissions", "teams")},
}
ANY_BODY = {
    "name": "N",
    "email": "b@example.org",
    "reason": "R",
    "path": "/srv",
    "is_picked": False,
}
WITH_A_FILE = {
    "api_submissions.submit",
    "api_tasks.correct",
    "api_judging.enter_baseline",
    "api_images.upload",
}


class Walker:
    def __init__(self, app, client_of, user):
        self._app, self._user = app, user
        self._pages = Visitor(app, user)
        self._api = client_of(user) if user else app.test_client()

    def call(self, rule, method, values):
        path = rule.build({name: values[name] for name in rule.arguments})[1]
        form = {
            **ANY_BODY,
            **TEXT,
            **PHASE,
            "organizer": "b@example.org",
            "file": (io.BytesIO(MEASURE), "m.py"),
        }
        client = self._api if rule.endpoint.startswith("api_") else self._pages.client
        if method == "GET":
            content = {}
        elif rule.endpoint.endswith("tasks.upload"):
            content = {"data": b"PK", "content_type": "application/zip"}
        elif client is self._api and rule.endpoint not in WITH_A_FILE:
            content = {"json": BODIES.get(rule.endpoint, ANY_BODY)}
        else:
            content = {"data": form}
        with client.open(
            path, method=method, headers={"X-CSRFToken": self._pages.token}, **content
        ) as response:
            is_sent_to_sign_in = (response.location or "").startswith("/login")
            return 401 if is_sent_to_sign_in else response.status_code, as_text(response.data)


def as_text(content):
    if content.startswith(b"PK"):
        archive = ZipFile(io.BytesIO(content))
        return "".join(name + as_text(archive.read(name)) for name in archive.namelist())
    # A CSRF token differs from one request to the next.
    return re.sub(r'name="csrf_token" value="[^"]+"', "", content.decode(errors="replace"))


def routes(app, *methods):
    rules = sorted(
        app.url_map.iter_rules(), key=lambda rule: rule.endpoint.endswith(("leave", "logout"))
    )
    return [(rule, method) for rule in rules for method in methods if method in rule.methods]


def plant(site, results="sealed"):
    """Returns the people who must not know, and what to put in addresses."""
    site.organize(results=results, pages={"Overview": "Hello"}, final={"results": "sealed"})
    site.propose("phase-2", task_b="float64")
    owner, rival, outsider = site.member("A"), site.member("B"), site.user("outsider")
    competitions.create_draft(
        site.platform, OPERATOR, Draft(slug="other", title="Other", organizer=outsider.email)
    )
    site.act(competitions.add_organizer, site.user("organizer").email)
    best = site.upload(owner, content=MEASURE + b"# SECRET CODE")
    site.upload(owner), site.upload(rival), site.baseline()
    site.work(lambda gap, number: 0.424242, log="SECRET LOG", error="SECRET ERROR", seconds=100)
    site.upload(owner)
    site.answer(site.claim(), Verdict.EXCEPTION, log="SECRET LOG", error="SECRET ERROR")
    set_scores(site, lambda submission_id: 73.13 - submission_id / 1000)
    with site.platform.reading() as session:
        run_id = session.scalar(
            select(ModelRun.id).filter_by(model="model_5").order_by(ModelRun.id)
        )
    values = {
        "slug": "pgdl",
        "phase_slug": "phase-1",
        "submission_id": best,
        "run_id": run_id,
        "position": 0,
        "task_id": 1,
        "change_id": site.propose(task_a="float64"),
        "announcement_id": site.act(pages.announce, Text(**TEXT)).id,
        "invitation": site.read(own_team, rival, "pgdl").invitation,
        "filename": "site.css",
        "token": "forged",
        "name": site.act(images.upload_image, "plot.svg", b"<svg />"),
        **dict.fromkeys(("invitation_id", "team_id", "member_id", "user_id", "token_id"), 1),
    }
    return {"visitor": None, "outsider": outsider, "rival": rival, "owner": owner}, values


def set_scores(site, score_of):
    """The Ladder keeps its decisions, and the sweep works out all else afresh."""
    with site.platform.writing() as session:
        for evaluation in session.scalars(select(Evaluation).filter_by(verdict=Verdict.OK)).all():
            evaluation.score = score = score_of(evaluation.submission_id)
            evaluation.standard_error = error = abs(score - 14.9)
            if evaluation.submission.phase.is_sealed:
                evaluation.seconds = 60 * score
            runs = update(TaskRun).filter_by(evaluation_id=evaluation.id)
            session.execute(runs.values(score=score, standard_error=error))
        session.execute(delete(Board))
    queue.sweep(site.platform)


def organizers_rows(site):
    names = ("competitions", "pages", "phases", "tasks", "task_changes", "grants", "audit_entries")
    names += ("phase_runtimes", "published_rankings", "images", "invitations")
    with site.platform.reading() as session:
        rows = [row for n in names for row in session.execute(select(Table.metadata.tables[n]))]
    # A team may rename itself, which is logged.
    return [row for row in rows if not getattr(row, "action", "").startswith("Renamed the team")]


def test_every_route_is_known(app):
    known = f"{PUBLIC} {FOR_THE_OWNER} {FOR_ORGANIZERS}".split()
    assert {rule.endpoint for rule in app.url_map.iter_rules()} == set(known)


def test_no_route_gives_a_secret_away_or_lets_a_stranger_act(app, site, client_of):
    people, values = plant(site)
    before = organizers_rows(site)
    for role, user in people.items():
        walker = Walker(app, client_of, user)
        secrets = SECRETS | ({} if role == "owner" else OWNERS_SECRETS)
        forbidden = f"{FOR_ORGANIZERS} {'' if role == 'owner' else FOR_THE_OWNER}".split()
        for rule, method in routes(app, "GET") + routes(app, "PUT", "POST", "DELETE"):
            status, text = walker.call(rule, method, values)
            where = f"{method} {rule} as the {role}: {status}"
            assert status in (401, 403, 404) if rule.endpoint in forbidden else status < 500, where
            if not rule.endpoint.endswith("kit"):  # The kit may well speak of test_acc.
                assert not [what for what, secret in secrets.items() if secret in text], where
    assert organizers_rows(site) == before


@pytest.mark.slow
def test_no_route_shows_a_private_competition_to_a_stranger(app, site, client_of):
    people, values = plant(site, "live")
    with site.platform.writing() as session:
        session.get(Competition, 1).private = True
        session.get(Phase, 1).closes_at = NOON
    site.act(phases.publish_results, "phase-1", NOON)
    for role in ("visitor", "outsider", "rival"):
        walker, seen = Walker(app, client_of, people[role]), ""
        for rule, method in routes(app, "GET") + routes(app, "POST") * (role != "rival"):
            status, text = walker.call(rule, method, values)
            if role != "rival" and rule.arguments & {"slug", "submission_id", "invitation"}:
                assert status in ((400, 401, 403, 404) if method == "POST" else (308, 401, 404)), (
                    rule
                )
            seen += "" if rule.endpoint.endswith("kit") else text
        shown = [each in seen for each in ("Predicting Generalization", "Team A", "Hello")]
        assert shown == [role == "rival"] * 3


@pytest.mark.slow
def test_an_organizer_finds_every_secret_by_the_same_walk(app, site, client_of):
    _, values = plant(site)
    walker = Walker(app, client_of, site.user("admin", is_admin=True))
    seen = ""
    for rule, method in routes(app, "GET"):
        status, text = walker.call(rule, method, values)
        assert (
            status == 200 or rule.endpoint in PUBLIC.split() or "preview_carry" in rule.endpoint
        ), rule
        seen += text
    assert all(secret in seen for secret in (SECRETS | OWNERS_SECRETS).values())


def reader(app, client_of, user, values):
    """Reads all that is not for organizers, in both phases."""
    walker = Walker(app, client_of, user)
    readable = [r for r in routes(app, "GET") if r[0].endpoint not in FOR_ORGANIZERS.split()]
    places = [(route, values) for route in readable if not route[0].endpoint.endswith("kit")]
    places += [
        (route, values | {"phase_slug": "phase-2"})
        for route in readable
        if "phase_slug" in route[0].arguments
    ]
    return lambda: {
        f"{route[0]} in {at['phase_slug']}": walker.call(*route, at) for route, at in places
    }


def test_nothing_that_a_team_reads_depends_on_the_sealed_scores(app, site, client_of):
    people, values = plant(site)
    read = reader(app, client_of, people["owner"], values)
    before = read()
    set_scores(site, lambda submission_id: submission_id)
    assert read() == before


@pytest.mark.slow
def test_nothing_that_a_team_reads_depends_on_a_score_that_is_no_step(app, site, client_of):
    people, values = plant(site, "ladder")
    withheld = values["submission_id"] + 1
    with site.platform.writing() as session:
        session.get(Phase, 2).results = "live"
    site.upload(people["owner"], phase="phase-2"), site.work()
    read = reader(app, client_of, people["owner"], values | {"submission_id": withheld})
    set_scores(site, lambda each: 1 if each == withheld else 40 + each)
    before = read()
    assert any("41.00" in text for _, text in before.values())
    set_scores(site, lambda each: 99.87 if each == withheld else 40 + each)
    assert read() == before
    with site.platform.writing() as session:
        session.get(Phase, 1).closes_at = NOON
    site.act(phases.publish_results, "phase-1", NOON)
    revealing = [place for place, (_, text) in read().items() if "99.87" in text]
    for end in ("leaderboard", ".csv", ".json", "history", "comparison", "submissions", "_id>"):
        assert any(f"{end} in " in place for place in revealing), end


@pytest.mark.parametrize("results", ["live", pytest.param("ladder", marks=pytest.mark.slow)])
def test_a_team_reads_two_decimals_of_a_hidden_task_and_no_more(app, site, client_of, results):
    people, values = plant(site, results)
    read = reader(app, client_of, people["owner"], values)
    before = read()
    text = "".join(text for _, text in before.values())
    assert [what for what, secret in SECRETS.items() if secret in text] == [
        "a score",
        "a standard error",
        "a task's name",
    ]
    set_scores(site, lambda submission_id: 73.134 - submission_id / 1000)
    assert read() == before
