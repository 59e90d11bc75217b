"""A participant's way through each of `pgdl-kit`'s own commands, for any way to start `pgdl`."""

import json
from itertools import product
from pathlib import Path
from zipfile import ZipFile

from competition.accounts.tokens import issue_token
from tests.support.site import MEASURE
from tests.support.tasks import write_task

ARCHIVE = Path(__file__).parents[1] / "released/results/format-1.zip"


def take_part(run, site, address):
    """`run` gives a command's output, and checks that it succeeded. It writes to this folder."""
    site.organize(public=["public"])
    token = issue_token(site.platform, site.user("a").email, "tests")
    run("login", address, "--token-stdin", stdin=f"{token}\r\n")
    run("join", "Équipe Σ")
    run("download")
    assert Path("tasks/public/model_0/config.json").is_file()

    Path("mine/parts").mkdir(parents=True)
    Path("mine/complexity.py").write_bytes(MEASURE)
    Path("mine/parts/é.txt").touch()
    run("pack", "mine")
    with ZipFile("mine.zip") as packed:
        assert packed.namelist() == ["complexity.py", "parts/é.txt"]
    first = json.loads(run("submit", "mine", "--phase", "phase-1", "--json"))
    run("cancel", first["id"])
    assert json.loads(run("status", first["id"], "--json", code=1))["verdict"] == "cancelled"
    run("submit", "weight_norm", "--phase", "phase-1")
    site.work()
    assert "Équipe" in run("leaderboard", "--phase", "phase-1")


def work_alone(run):
    """The commands that need no site."""
    write_task(Path("scored"))
    Path("values").mkdir()
    Path("values/task_a.predict").write_text(json.dumps({n: n for n in range(8)}))
    assert "Average" in run("score", "scored", "values")

    points = product((1, 2, 3), (1, 2), (1, 2))
    rows = "".join(f"{a},{b},{c},{n / 100},{n}\r\n" for n, (a, b, c) in enumerate(points))
    Path("runs.csv").write_text(f"a,b,c,gap,λ\r\n{rows}", "utf-8")
    columns = ("--axis", "a", "b", "c", "--measure", "λ", "--gap", "gap")
    found = json.loads(run("analyze", "runs.csv", *columns, "--out", "paper", "--json"))
    assert found["measures"]["λ"]["kendall_tau"] == 1
    assert "λ" in Path("paper/statistics.csv").read_text("utf-8")

    assert "all 3 scores and their ranks" in run("verify", ARCHIVE)
