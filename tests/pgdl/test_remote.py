"""The participants' commands against a real site."""

import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zipfile import ZipFile

import httpx
import pytest
from click.testing import CliRunner
from werkzeug import Request, Response

from competition.accounts.tokens import issue_token
from competition.organizing import entrants
from competition.organizing.invitations import invite
from competition.organizing.pages import save_rules
from competition.queue import sweep
from competition.queue.checks import claim_check
from competition.specs.competition import GrantSettings, Rules
from competition.submissions.eligibility import own_team
from competition.tables import Invitation, Role
from competition.tasks import changes
from ingestion_program.contract.verdicts import Verdict
from pgdl.cli import main
from pgdl.client import ApiError, Client
from tasks_data.runtime.frameworks import Framework
from tests.support.commands import eventually
from tests.support.served import served, serving
from tests.support.site import MEASURE, NOON, fresh_data_dir, platform, settings, site, task_files

__all__ = ["fresh_data_dir", "platform", "served", "settings", "site", "task_files"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))

    def run(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def log_in(site, served, monkeypatch):
    """Forms Team A, and returns its member, as whom the commands then run."""

    def log_in():
        member = site.member("A")
        monkeypatch.setenv("PGDL_URL", served)
        monkeypatch.setenv("PGDL_TOKEN", issue_token(site.platform, member.email, "tests"))
        return member

    return log_in


def test_from_login_to_the_leaderboard(site, served, run, tmp_path):
    site.organize(public=["public"], max_submissions_per_day=3, final={"results": "sealed"})
    token = issue_token(site.platform, site.user("a").email, "tests")
    assert "pgdl login" in run("status", code=2).stderr
    assert "not valid" in run("login", served, "--token-stdin", stdin="wrong\n", code=2).stderr
    run("login", f"{served}/", "--token-stdin", stdin=f"{token}\r\n")
    assert (tmp_path / "config/pgdl/login.json").stat().st_mode & 0o777 == 0o600
    assert "/invitations/" in run("join", "[bold]Team A").stdout

    folder = tmp_path / "margin"
    (folder / "__pycache__").mkdir(parents=True)
    (folder / "complexity.py").write_bytes(MEASURE)
    assert "Say which --phase. Open now: phase-1, phase-2" in run("submit", folder, code=2).stderr
    with ThreadPoolExecutor() as slot:
        slot.submit(lambda: site.answer(eventually(site.claim), log="\x1b[2Jhello") and site.work())
        done = run("submit", folder, "--phase", "phase-1", "--wait", "--json")
    assert (
        json.loads(done.stdout).items() >= {"name": "margin", "verdict": "ok", "score": 100}.items()
    )
    assert "\\x1b[2Jhello" in done.stderr
    assert "cost nothing" in run("submit", folder, "--phase", "phase-1").stderr
    assert "Left today: 2" in run("status").stdout
    sweep(site.platform)
    assert " ".join(run("leaderboard").stdout.split()).endswith(
        "1 [bold]Team A 100.00 ± 0.00 1 100.00 TensorFlow"
    )
    assert "sealed" in run("leaderboard", "--phase", "phase-2").stdout

    assert "number 1. No worker is running" in run("submit", folder, "--phase", "phase-2").stdout
    assert "It cost no quota" in run("cancel", 2).stdout
    assert Verdict.CANCELLED.advice in run("status", 2, "--wait", code=1).stdout
    assert "no submission 3" in run("status", 3, code=2).stderr


def test_a_folder_named_like_a_file_is_still_zipped_and_lists_are_whole(
    site, served, tmp_path, monkeypatch
):
    site.organize(empty=True)
    user = site.member("A")
    (tmp_path / "norm.py").mkdir()
    (tmp_path / "norm.py/complexity.py").write_bytes(MEASURE)
    with Client(served, issue_token(site.platform, user.email, "tests")) as client:
        sent = [client.submit("pgdl", "phase-1", str(tmp_path / "norm.py")).id]
        sent += [site.upload(user) for _ in range(2)]
        monkeypatch.setattr("pgdl.client.PAGE_SIZE", 2)
        assert [each.id for each in client.submissions("pgdl", "phase-1")] == sent[::-1]


def test_a_wrong_address_or_name_is_told_with_the_right_one(site, served, run, log_in):
    site.organize(empty=True)
    log_in()
    for arguments, token, advice in (
        (("login", "example.org"), "", "such as https://example.org"),
        (("login", f"{served}/competitions/pgdl/", "--token-stdin"), "x", "its front page"),
        (("login", served, "--token-stdin"), "\n", f"Create a token at {served}/account"),
        (("status", "--competition", "The PGDL"), "", "The site has pgdl."),
        (("leaderboard", "--phase", "Development"), "", "The phases are phase-1."),
        (("submit", "wieght_norm"), "", "weight_norm"),
    ):
        assert advice in run(*arguments, stdin=token, code=2).stderr


def test_a_team_with_more_time_is_asked_which_phase_it_means(site, run, log_in):
    site.organize(empty=True, closes=NOON, final={"opens": NOON})
    team = site.read(own_team, log_in(), "pgdl").id
    assert "Sent to phase-2 of pgdl." in run("submit", "weight_norm").stderr
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    site.act(entrants.grant, team, "phase-1", GrantSettings(closes=tomorrow))
    assert "Open now: phase-1, phase-2" in run("submit", "path_norm", code=2).stderr


def test_the_client_gives_every_field_that_the_site_sends(site, served, monkeypatch):
    site.organize(public=["public"])
    site.upload(site.member("B"))
    token = issue_token(site.platform, site.user("a").email, "tests")

    def raw(path):
        return httpx.get(f"{served}/api/v1/{path}", headers={"Authorization": f"Bearer {token}"})

    monkeypatch.setattr("pgdl.client.PAGE_SIZE", 1)
    with Client(served, token) as client:
        team = client.create_team("pgdl", "Team A")
        sent = client.submit("pgdl", "phase-1", "weight_norm")
        site.work()
        phase = "competitions/pgdl/phases/phase-1"
        for path, result in {
            "me": client.me(),
            "competitions/pgdl": client.competition("pgdl"),
            "competitions/pgdl/team": team,
            f"{phase}/quota": client.quota("pgdl", "phase-1"),
            f"{phase}/leaderboard": client.leaderboard("pgdl", "phase-1"),
            f"submissions/{sent.id}": client.submission(sent.id),
        }.items():
            expected = {k: v for k, v in raw(path).json().items() if k not in ("page", "per_page")}
            assert result.model_dump(mode="json", exclude={"is_repeat"}) == expected


@pytest.mark.parametrize(
    ("body", "call", "message"),
    [
        ('{"id": 1}', lambda client: next(client.follow(1)), "another version .* the field name"),
        ('{"items": []}', Client.competitions, "lacks the field total"),
        ('{"id": "x"}', Client.me, "has an unexpected id"),
        ("{}", lambda client: client.submit("a", "b", "weight_norm"), "did accept the request"),
        ("[]", Client.me, "not as a PGDL site does"),
        ("<html>", Client.competitions, "not as a PGDL site does"),
    ],
)
def test_a_site_of_another_version_or_kind_is_named_at_once(body, call, message):
    @Request.application
    def other_site(request):
        request.get_data()
        return Response(body)

    with (
        serving(other_site) as address,
        Client(address) as client,
        pytest.raises(ApiError, match=message),
    ):
        call(client)


def test_a_framework_is_chosen_shown_and_waited_for(site, run, log_in):
    site.organize()
    log_in()
    site.start_worker(Framework.TENSORFLOW)
    sent = run("submit", "weight_norm", "--framework", "torch").stdout
    assert "Queued. No running worker has PyTorch." in sent and "Framework: PyTorch" in sent
    assert json.loads(run("submit", "weight_norm", "--json").stdout)["framework"] == "tensorflow"
    assert "PyTorch, which submission 1 needs" in run("status", 2).stdout
    listed = " ".join(run("status").stdout.split())
    assert "No running worker has PyTorch" in listed and "Queued PyTorch" in listed
    site.work()
    assert "100.00 PyTorch" in " ".join(run("leaderboard").stdout.split())


def test_the_leaderboard_marks_a_score_on_earlier_tasks(site, run, log_in):
    site.organize()
    site.upload(log_in())
    site.work()
    assert "outdated tasks" not in run("leaderboard").stdout
    change_id = site.act(changes.propose_path, "phase-1", "/srv/tasks")
    added = {"task_b": site.manifest("task_b")}
    changes.record_check_result(site.platform, claim_check(site.platform), added, [])
    site.act(changes.confirm_change, change_id)
    assert "scored on outdated tasks" in run("leaderboard").stdout


def test_the_ladder_withholds_a_score_from_every_command(site, run, log_in):
    site.organize(results="ladder")
    user = log_in()
    for measure in (lambda gap, number: gap, lambda gap, number: number):
        last = site.upload(user)
        site.work(measure)
    assert "did not beat your last step" in run("status", last, "--wait").stdout
    assert "not a step" in run("status").stdout
    answer = json.loads(run("status", last, "--json").stdout)
    assert (answer["step"], answer["score"], answer["tasks"]) == ("withheld", None, {})
    assert "last steps" in run("leaderboard").stderr


def test_submit_lists_what_goes_and_keeps_secrets_back(site, log_in, run, tmp_path):
    site.organize()
    log_in()
    (tmp_path / "mine/wandb").mkdir(parents=True)
    for name in ("complexity.py", ".env", ".config", "wandb/run.log"):
        (tmp_path / "mine" / name).write_bytes(MEASURE)
    told = run("submit", tmp_path / "mine", "--phase", "phase-1", "--include", ".config").stderr
    assert "Sending .config, complexity.py." in told
    assert "Leaving out .env (hidden), wandb/ (a tracker's folder)." in told
    headers = {"Authorization": f"Bearer {os.environ['PGDL_TOKEN']}"}
    archive = httpx.get(f"{os.environ['PGDL_URL']}/api/v1/submissions/1/archive", headers=headers)
    assert ZipFile(io.BytesIO(archive.content)).namelist() == [".config", "complexity.py"]


def test_join_accepts_an_invitation_and_later_the_changed_rules(site, served, run, monkeypatch):
    site.organize(settings={"private": True, "rules": "Be fair."})
    site.act(invite, ["a@example.org"], Role.PARTICIPANT)
    token = site.read(lambda session: session.get(Invitation, 1).token)
    monkeypatch.setenv("PGDL_URL", served)
    monkeypatch.setenv("PGDL_TOKEN", issue_token(site.platform, site.user("a").email, "tests"))
    assert "--competition pgdl" in run("join", f"{served}/invited/{token}").stdout
    run("join", "Team A", "--accept-rules")
    site.act(save_rules, Rules(markdown="Be kind."))
    assert "The rules have changed" in run("status").stdout
    run("join", code=2), run("join", "--accept-rules")
    assert "The rules have changed" not in run("status").stdout
