"""results.zip, and `pgdl verify`."""

import hashlib
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
import yaml
from click.testing import CliRunner

from competition.access.audit import audited_transaction
from competition.access.roles import OPERATOR
from competition.base.errors import NotFound
from competition.organizing import entrants, phases
from competition.results.archive import download_results, results_fingerprint
from competition.specs.methods import Method
from competition.tables import Phase
from competition.tasks.versions import revise
from competition.teams.methods import describe_own_team
from pgdl.local.verify import verify
from scoring_program.archive.record import ResultsRecord
from scoring_program.archive.writing import write_archive
from tests.support.scores import add_entry, finish_run, sweep_all, wide_site, wide_task_files
from tests.support.site import CLOSES, ON_CPU, only_on

__all__ = ["wide_site", "wide_task_files"]

HOSTILE = "=<script>{x}_&%\\ 予測"
RELEASED = Path(__file__).parents[2] / "released/results/format-1.zip"
FIRST = "phases/phase-1"


def publish(site):
    """Three teams and a baseline in phase-1, of which the last team is disqualified."""
    settings = {"citation_authors": ["Example Lab and Friends", "Family, Given"]}
    site.organize(
        closes=CLOSES,
        task_names={"task_a": "Shown"},
        final={"results": "sealed"},
        settings=settings,
    )
    users = [site.member("A"), site.member("B", HOSTILE), site.member("C")]
    for user, noise in zip(users, (1, 0.3, 0), strict=True):
        add_entry(site, user, noise), add_entry(site, user, noise, phase="phase-2")
    finish_run(site, site.baseline(), 5)
    describe_own_team(site.platform, users[1], "pgdl", Method(description=HOSTILE))
    site.act(entrants.disqualify_team, 3, "Copied")
    site.act(phases.publish_results, "phase-1", CLOSES), sweep_all(site)


def files_of(site, viewer=None):
    download = site.read(download_results, site.platform, viewer, "pgdl")
    return unzipped(b"".join(download.chunks))


def unzipped(content):
    with ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def run_verify(tmp_path, files, *options):
    with ZipFile(tmp_path / "results.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    result = CliRunner().invoke(
        verify, [str(tmp_path / "results.zip"), *options], catch_exceptions=False
    )
    return result.exit_code, result.output


def test_the_archive_has_what_a_visitor_sees_until_a_release_adds_the_values(wide_site, tmp_path):
    site = wide_site
    site.organize()
    with pytest.raises(NotFound, match="no results yet"):
        files_of(site)
    publish(site)
    files = files_of(site)
    assert files == files_of(site, site.user("admin", is_admin=True))
    text = b"".join(files.values()).decode()
    for secret in ("task_a", "task_b", "Final", "test_acc", "model_1", "@example.org", "Team C"):
        assert secret not in text
    (phase,) = json.loads(files["results.json"])["phases"]
    shown = [(row.rank, row.team, row.score) for row in site.leaderboard().rows]
    assert [(each["rank"], each["team"], each["score"]) for each in phase["entries"]] == shown
    assert (phase["teams"], phase["submissions"]) == (3, 3)
    assert "no score was computed again" in run_verify(tmp_path, files)[1]

    with site.platform.writing() as session:  # As an earlier release left it.
        session.get(Phase, 1).is_released = True
    assert files_of(site) == files
    site.act(phases.release_tasks, "phase-1", CLOSES)
    released = files_of(site)
    assert set(released) - set(files) == {
        f"{FIRST}/reference_data/Shown/model_configs.json",
        *(f"{FIRST}/values/{each}/Shown.predict" for each in ("rank-1", "rank-2", "baseline-3")),
    }
    site.member("Late")
    option = "--fingerprint", site.read(results_fingerprint, site.platform, None, "pgdl")
    assert run_verify(tmp_path, files, *option)[0] == 1
    status, output = run_verify(tmp_path, released, *option)
    assert (status, "all 3 scores and their ranks were computed again" in output) == (0, True)


@only_on("sqlite")
def test_users_text_stays_text_and_the_pages_need_no_server(wide_site):
    publish(wide_site)
    files = {name: content.decode() for name, content in files_of(wide_site).items()}
    for name, text in files.items():
        if name.endswith(".svg"):
            assert ElementTree.fromstring(text).tag.endswith("svg")
        if name.endswith(".html"):
            assert "<script" not in text
            for link in re.findall('(?:href|src)="([^"#]+)"', text):
                assert (
                    f"{name.rpartition('/')[0]}/{link}".removeprefix("/").replace(
                        f"{FIRST}/../../", ""
                    )
                    in files
                )
    assert f'"\'{HOSTILE}"' in files[f"{FIRST}/ranking.csv"]
    assert r"1 & =\textless{}script\textgreater{}\{x\}\_\&\%" in files[f"{FIRST}/ranking.tex"]
    assert "author = {Example Lab {and} Friends and Family, Given}" in files["citation.bib"]
    authors = yaml.safe_load(files["CITATION.cff"])["authors"]
    assert authors[1] == {"family-names": "Family", "given-names": "Given"}


def test_an_archive_that_a_release_wrote_is_still_verified_and_any_change_fails(tmp_path):
    files = unzipped(RELEASED.read_bytes())
    assert run_verify(tmp_path, {f"results/{name}": each for name, each in files.items()})[0] == 0
    for name, content in files.items():
        status, output = run_verify(tmp_path, files | {name: content + b" "})
        assert (status, name in output or name == "SHA256SUMS") == (1, True), name
    assert "was added" in run_verify(tmp_path, files | {"more.html": b""})[1]
    del files["citation.bib"]
    assert "citation.bib is missing" in run_verify(tmp_path, files)[1]


def test_a_changed_page_fails_even_with_its_new_checksum(tmp_path):
    files, name = unzipped(RELEASED.read_bytes()), f"{FIRST}/ranking.csv"
    forged = files[name].replace(b"Team A", b"Team Z")
    old, new = (hashlib.sha256(each).hexdigest().encode() for each in (files[name], forged))
    status, output = run_verify(
        tmp_path, files | {name: forged, "SHA256SUMS": files["SHA256SUMS"].replace(old, new)}
    )
    assert (status, "ranking.csv does not say what results.json says" in output) == (1, True)


@pytest.mark.parametrize(
    "change",
    [{"score": 1e308, "standard_error": 1e308}, {"submitted_at": "0001-01-01T00:00:00+05:00"}],
)
def test_a_record_that_cannot_be_drawn_fails(tmp_path, change):
    files = unzipped(RELEASED.read_bytes())
    record = json.loads(files["results.json"])
    record["phases"][0]["entries"][0] |= change
    status, output = run_verify(tmp_path, files | {"results.json": json.dumps(record).encode()})
    assert (status, "out of range" in output) == (1, True)


def raise_a_score(phase, _data):
    phase.entries[1].score += 0.01


def swap_ranks(phase, _data):
    first, second = phase.entries[:2]
    first.rank, second.rank = 2, 1
    phase.entries[:2] = second, first


def swap_values(phase, data):
    first, second = (f"{entry.values}/Shown.predict" for entry in phase.entries[:2])
    data[first] = data[second]


def change_answers(phase, data):
    data[phase.tasks[0].reference] += b" "


@pytest.mark.parametrize(
    ("forge", "problem"),
    [
        (raise_a_score, "in all, and its values score"),
        (swap_ranks, "should rank ahead of Team A"),
        (swap_values, "on Shown, and its values score"),
        (change_answers, "does not have its published hash"),
    ],
)
def test_an_archive_that_is_rewritten_whole_fails_on_its_numbers(tmp_path, forge, problem):
    files = unzipped(RELEASED.read_bytes())
    results = ResultsRecord.model_validate_json(files["results.json"])
    data = {name: each for name, each in files.items() if "/Shown" in name}
    forge(results.phases[0], data)
    status, output = run_verify(tmp_path, unzipped(write_archive(results, data)))
    assert (status, problem in output) == (1, True)


@only_on("sqlite")
def test_an_entry_keeps_its_runtime_when_the_model_that_ran_first_is_removed(wide_site):
    site = wide_site
    site.organize(closes=CLOSES)
    site.upload(site.member("A"))
    first = site.claim(runtime=ON_CPU)
    site.answer(first, runtime=ON_CPU), site.work(runtime=ON_CPU)
    content, (_, model) = site.manifest("task_a"), site.names(first)
    reference = json.loads(site.platform.store.read(content.reference))
    del reference[model.removeprefix("model_")]
    fewer = {
        "models": {name: files for name, files in content.models.items() if name != model},
        "reference": site.platform.store.add_bytes(json.dumps(reference).encode()),
    }
    with audited_transaction(site.platform, OPERATOR, "pgdl") as transaction:
        revise(
            transaction,
            transaction.competition.phases[0],
            {"task_a": content.model_copy(update=fewer)},
        )
    sweep_all(site), site.act(phases.publish_results, "phase-1", CLOSES), sweep_all(site)

    [entry] = ResultsRecord.model_validate_json(files_of(site)["results.json"]).phases[0].entries
    assert entry.runtime == "TensorFlow 2.21, CPU, 1 thread, oneDNN on"
