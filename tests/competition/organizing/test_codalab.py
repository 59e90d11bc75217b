"""Bundles of CodaLab and Codabench, imported and then applied to a site."""

import shutil
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from competition.organizing.codalab.importing import import_bundle
from competition.organizing.config_file import apply_file
from pgdl.hosting.admin import admin
from tasks_data.base.errors import InputError
from tests.support.tasks import write_task, zip_folder

CODALAB = """\
title: "Généralisation: 2020"
image: logo.png
contact_email: help@example.org
has_registration: False
allow_teams: false
end_date: 2020-10-31
html: {data: data.html, overview: overview.html, terms: terms.html}
phases:
  2:
    phasenumber: 2
    label: Final
    start_date: 2020-10-8
    max_submissions: 0
    leaderboard_management_mode: hide_results
    input_data: two/input_data.zip
    reference_data: two/reference_data.zip
  1:
    phasenumber: 1
    label: Development
    start_date: 2020-07-15 02:00:00+02:00
    max_submissions_per_day: 3
    execution_time_limit: 500
    public_data: public.zip
    input_data: one/input_data.zip
    reference_data: one/reference_data.zip
"""
CODABENCH = """\
version: 2
title: 予測
terms: terms.html
pages: [{title: Start here, file: start.md}]
solutions: []
solutions: []
tasks:
  - {index: 0, input_data: one/input_data, reference_data: one/reference_data}
  - {index: 1, input_data: two/input_data/task_b, reference_data: two/reference_data/task_b}
phases:
  - {name: Only, start: 1-2-2027, end: 12-31-2027 23:59, tasks: [0, 1], max_submissions: 20}
"""


@pytest.fixture
def bundle(tmp_path):
    folder = tmp_path / "bundle"
    zip_folder(write_task(folder / "public", "toy", axes=(2,), flat=True, seed=2))
    for seed, (part, task) in enumerate({"one": "task_a", "two": "task_b"}.items()):
        for data in ("input_data", "reference_data"):
            zip_folder(write_task(folder / part, task, seed=seed) / data)
    (folder / "overview.html").write_text(
        "<html><head><title>Tab</title><style>p {}</style></head><h1>Über</h1>"
        '<p>Predict <b>$g_i$</b>, &lt;b&gt;. <img src="plot.png">'
        '<img src="img/a.svg" alt="A"><script>alert(1)</script></p>'
    )
    (folder / "img").mkdir()
    (folder / "img/a.svg").write_text("<svg />")
    (folder / "data.html").write_text('<ul><li><a href="https://example.org/">Data</a></ul>')
    (folder / "terms.html").write_text("<p>Be fair.</p>", "utf-8-sig")
    (folder / "start.md").write_text("# Start\n\n<center>$a_i * b$</center>\n")
    return folder


def imported(bundle, text, out="out"):
    (bundle / "competition.yaml").write_text(text)
    return import_bundle(bundle, bundle.parent / out)


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def test_a_codalab_bundle_becomes_a_draft_with_its_pages_dates_quotas_and_tasks(bundle, platform):
    _, left_out = imported(bundle, CODALAB)
    spec = apply_file(platform, bundle.parent / "out/competition.yaml")

    assert (spec.slug, spec.title, spec.draft) == (
        "generalisation-2020",
        "Généralisation: 2020",
        True,
    )
    assert (spec.registration, spec.max_team_size, spec.rules) == ("open", 1, "Be fair.\n")
    assert list(spec.pages.items()) == [
        ("Overview", "# Über\n\nPredict **$g_i$**, <b>. ![](plot.png)![A](img/a.svg)\n"),
        ("Data", "* [Data](https://example.org/)\n"),
    ]
    assert (list(spec.images), spec.contact_email) == (["a.svg"], "help@example.org")
    first, final = spec.phases
    assert "*id" not in (bundle.parent / "out/competition.yaml").read_text()
    assert (first.opens, first.closes) == (utc(2020, 7, 15), utc(2020, 10, 8))
    assert (final.opens, final.closes) == (utc(2020, 10, 8), utc(2020, 10, 31))
    assert (first.max_submissions_per_day, first.takes_uploads, first.results) == (3, True, "live")
    assert (final.takes_uploads, final.results) == (False, "sealed")
    tasks = [list(each) for each in (spec.public_tasks, first.tasks, final.tasks)]
    assert tasks == [["toy"], ["task_a"], ["task_b"]]
    assert [line.split(". ")[0] for line in left_out] == [
        "Settings: image.",
        "In the page Overview: The bundle has no plot.png.",
        "Phase 1: execution_time_limit",
    ]


def test_a_codabench_bundle_joins_its_tasks_and_reads_the_month_first(bundle, platform):
    _, left_out = imported(bundle, CODABENCH)
    spec = apply_file(platform, bundle.parent / "out/competition.yaml")

    assert (spec.slug, spec.registration) == ("competition", "approval")
    assert spec.pages == {"Start here": (bundle / "start.md").read_text()}
    (phase,) = spec.phases
    assert (phase.opens, phase.closes) == (utc(2027, 1, 2), utc(2027, 12, 31, 23, 59))
    assert (list(phase.tasks), phase.max_submissions) == (["task_a", "task_b"], 20)
    assert left_out == [
        "In the page Start here: The effect of its HTML tags, which the site shows as text."
    ]


@pytest.mark.parametrize(
    "text",
    [
        CODABENCH.replace("name: Only", "name: Only, hide_output: True"),
        CODABENCH.replace("name: Only", "name: Only, hide_score_output: yes"),
        f"{CODABENCH}leaderboards: [{{title: Results, hidden: true}}]",
    ],
)
def test_scores_that_were_hidden_stay_hidden(bundle, text):
    assert imported(bundle, text).document["phases"][0]["results"] == "sealed"


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("data.html", "../secret.html", "The page Data: ../secret.html leads out of the bundle."),
        ("data.html", "link.html", "The page Data: link.html leads out of the bundle."),
        (
            "data.html",
            "latin.html",
            "The page Data: latin.html is not UTF-8 text. Save it as UTF-8.",
        ),
        ("terms.html", "long.md", "The terms: long.md has more than 50,000 characters."),
        ("one/input_data.zip", "3097e279-4e98", "Phase 1: The bundle has no 3097e279-4e98."),
        ("one/input_data.zip", "one/reference_data", "one/reference_data holds no tasks in the"),
        ("one/reference_data", "two/reference_data", "task_a in one/input_data.zip has no model_c"),
        ("public.zip", "./one/input_data.zip", "is also a phase's input"),
        ("2020-10-31", "2020-10-01", "Phase 2: Its end, 2020-10-01, is not after its start."),
    ],
)
def test_what_cannot_be_used_is_listed_and_the_rest_applies(bundle, platform, old, new, note):
    (bundle.parent / "secret.html").write_text("planted")
    (bundle / "link.html").symlink_to(bundle.parent / "secret.html")
    (bundle / "latin.html").write_text("Über", "cp1252")
    (bundle / "long.md").write_text("a" * 50_001)
    _, left_out = imported(bundle, CODALAB.replace(old, new))
    assert [line for line in left_out if note in line]
    spec = apply_file(platform, bundle.parent / "out/competition.yaml")
    assert "planted" not in str(spec.pages)
    assert "task_a" not in spec.public_tasks


@pytest.mark.parametrize(
    ("start", "reason"),
    [
        ("October 2020", "lacks its day, month or year"),
        ("2020-02-30", "is not a time"),
        ("2020-10-08 09:00 CST", "is not a time"),
    ],
)
def test_an_unclear_time_is_refused_and_nothing_is_written(bundle, start, reason):
    with pytest.raises(
        InputError, match=rf"competition.yaml, line \d+: phases.*start_date: .*{reason}"
    ):
        imported(bundle, CODALAB.replace("2020-10-8", start))
    assert not (bundle.parent / "out").exists()


def test_it_writes_into_no_folder_that_has_files(bundle):
    with pytest.raises(InputError, match="bundle is not an empty folder"):
        imported(bundle, CODALAB, out="bundle")
    assert (bundle / "competition.yaml").read_text() == CODALAB


def test_the_command_takes_a_zip_of_the_folder_and_prints_the_phases(bundle, tmp_path):
    (bundle / "competition.yaml").write_text(CODALAB)
    archive = shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "bundle")
    result = CliRunner().invoke(admin, ["import-bundle", archive, "--out", str(tmp_path / "out")])
    assert "2020-10-31 at 00:00:00 UTC, sealed, takes no uploads\nLeft out:\n" in result.output
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        *("competition.yaml", "images", "pages", "phase-1", "phase-2", "public", "rules.md")
    ]
