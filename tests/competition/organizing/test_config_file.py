import shutil
from datetime import UTC, datetime

import pytest
import yaml
from sqlalchemy import select, update

from competition.access.lookup import all_competitions, find_competition
from competition.access.roles import OPERATOR
from competition.base.errors import OverwriteRequired
from competition.base.pin import Pin
from competition.organizing import closing, pages, phases
from competition.organizing.competitions import update_settings
from competition.organizing.config_file import apply_file
from competition.organizing.export import export_bundle, export_file
from competition.organizing.repinning import change_runtime
from competition.organizing.task_reuse import move_task
from competition.specs.competition import CompetitionSettings, PhaseSettings, Rules, Text
from competition.tables import Competition, Results, Table, TaskVersion
from ingestion_program.contract.profile import Device
from tasks_data.base.errors import InputError
from tests.support.site import CLOSES, OPENS, only_on
from tests.support.tasks import write_task, zip_folder

FILE = """\
slug: pgdl
title: Predicting Generalization
pages: {Overview: overview.md}
public_tasks: [public]
phases:
  - slug: phase-1
    title: Development
    opens: 2020-07-15T02:00:00+02:00
    tasks: [one.zip]
    max_submissions_per_day: 3
  - slug: phase-2
    title: Final
    opens: 2020-10-08T00:00:00Z
    closes: 2020-10-31T00:00:00Z
    tasks: [two]
    results: sealed
"""


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    (folder / "overview.md").write_text("# Welcome")
    write_task(folder / "public", "toy", axes=(2,), flat=True)
    zip_folder(write_task(folder / "one", "task_a"))
    write_task(folder / "two", "task_b", seed=1)
    write_task(folder / "retrained", "task_a", seed=2)
    shutil.rmtree(write_task(folder / "broken", "task_c") / "input_data/task_c/model_3")
    return folder


@pytest.fixture
def folder(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "competition")


@pytest.fixture
def apply(platform, folder):
    def apply(text=FILE, encoding="utf-8", **options):
        (folder / "competition.yaml").write_text(text, encoding)
        apply_file(platform, folder / "competition.yaml", **options)

    return apply


def database_rows(platform):
    with platform.reading() as session:
        return {
            name: {repr(row) for row in session.execute(select(table))}
            for name, table in Table.metadata.tables.items()
        }


def test_a_limit_on_frameworks_is_applied_exported_and_checked(apply, site):
    apply(FILE + "    frameworks: [torch, torch]\n")
    exported = yaml.safe_load(
        b"".join(site.read(export_file, site.platform, OPERATOR, "pgdl").chunks)
    )
    assert [phase["frameworks"] for phase in exported["phases"]] == [
        ["tensorflow", "torch"],
        ["torch"],
    ]
    for wrong, cause in (("[]", "at least one"), ("[jax]", "'tensorflow' or 'torch'")):
        with pytest.raises(InputError, match=rf"phases\[1\].frameworks.*{cause}"):
            apply(f"{FILE}    frameworks: {wrong}\n")


def test_the_file_becomes_a_competition(apply, platform):
    apply()
    with platform.reading() as session:
        competition = find_competition(session, "pgdl")
        first, second = competition.phases
        assert [(page.title, page.markdown) for page in competition.pages] == [
            ("Overview", "# Welcome")
        ]
        assert [task.name for task in competition.public_tasks] == ["toy"]
        assert [task.name for task in first.scored_tasks] == ["task_a"]
        assert first.opens_at == datetime(2020, 7, 15, tzinfo=UTC)
        assert (first.time_limit_seconds, first.max_submissions_per_day) == (300, 3)
        assert (first.results, second.results) == (Results.LIVE, Results.SEALED)


def test_applying_again_changes_nothing_even_as_windows_saves_the_files(apply, site, folder):
    apply()
    site.upload(site.member("A"))
    before = database_rows(site.platform)
    (folder / "overview.md").write_text("# Welcome", "utf-8-sig")
    apply(FILE.replace("\n", "\r\n"), "utf-8-sig")
    assert database_rows(site.platform) == before


@only_on("sqlite")
def test_text_that_looks_like_a_number_stays_text_and_paths_may_start_at_home(
    apply, platform, folder, monkeypatch
):
    monkeypatch.setenv("HOME", str(folder))
    typed = {"pgdl": "2026_01", "Development": "2026.10", "Final": "12:30", "day: 3": "day: 010"}
    text = FILE.replace("[two]", "[~/two]").replace("Overview", "No")
    for old, new in typed.items():
        text = text.replace(old, new)
    apply(text)
    with platform.reading() as session:
        competition = find_competition(session, "2026_01")
        first, second = competition.phases
        assert (first.title, second.title, competition.pages[0].title) == ("2026.10", "12:30", "No")
        assert (first.max_submissions_per_day, second.scored_tasks[0].name) == (10, "task_b")


@only_on("sqlite")
def test_a_title_that_looks_like_a_time_stays_text_and_a_time_has_all_its_forms(apply, platform):
    text = FILE.replace("Development", "2027-01-10").replace("Final", "2027-02-30 24:00:00")
    apply(text.replace("2020-07-15T02:00:00+02:00", "2020-7-15 2:00:00 +2"))
    with platform.reading() as session:
        first, second = find_competition(session, "pgdl").phases
        assert (first.title, second.title) == ("2027-01-10", "2027-02-30 24:00:00")
        assert first.opens_at == datetime(2020, 7, 15, tzinfo=UTC)


@only_on("sqlite")
def test_a_file_in_a_windows_code_page_is_to_be_saved_as_utf_8(apply):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        apply(FILE.replace("Generalization", "Généralisation"), "cp1252")


def test_a_phase_without_submissions_may_change_or_go(apply, platform):
    apply()
    apply(FILE.replace("one.zip", "retrained, two").partition("  - slug: phase-2")[0])
    with platform.reading() as session:
        (phase,) = find_competition(session, "pgdl").phases
        assert {task.name: len(task.versions) for task in phase.scored_tasks} == {
            "task_a": 2,
            "task_b": 1,
        }
        assert len(session.scalars(select(TaskVersion)).all()) == 4


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "one.zip",
            "retrained",
            r"phases\[0\].tasks: phase-1 has submissions.*\n.*task_a gets a new version",
        ),
        (
            "one.zip",
            "one.zip, two",
            r"phases\[0\].tasks: phase-1 has submissions.*\n.*task_b is added",
        ),
        ("phase-1", "phase-one", "The phase phase-1 has submissions"),
    ],
)
def test_scores_are_never_orphaned_and_nothing_is_half_applied(apply, site, old, new, cause):
    apply()
    site.upload(site.member("A"))
    before = database_rows(site.platform)
    with pytest.raises(InputError, match=cause):
        apply(FILE.replace(old, new).replace("Predicting", "Renamed"))
    assert database_rows(site.platform) == before


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_submissions_per_day", "max_per_day", r"phases\[0\].max_per_day: unknown key"),
        ("per_day: 3", "per_day: 0", r"phases\[0\].max_submissions_per_day: "),
        ("per_day: 3", "per_day:", r"phases\[0\].max_submissions_per_day: .* or unlimited"),
        ("per_day: 3", "per_day: yes", r"phases\[0\].max_submissions_per_day: "),
        ("slug: pgdl", "slug: My Contest", "slug: Write up to 50 of a-z"),
        ("title: Final", "title: ''", r"phases\[1\].title: A title may not be empty"),
        ("+02:00", "", r"phases\[0\].opens: Write a time with its zone"),
        ("T02:00:00+02:00", "", r"phases\[0\].opens: Write a time with its zone"),
        ("T02:00:00+02:00", " 02:00 CEST", r"phases\[0\].opens: Write a time with its zone"),
        ("2020-07-15T02:00:00+02:00", "2020", r"phases\[0\].opens: .*2027-01-10T00:00:00Z"),
        ("2020-10-31", "2020-10-08", r"phases\[1\].closes: A phase must close after"),
        ("2020-10-31", "2021-02-30", r"line 14: phases\[1\].closes: There is no time .* day"),
        ("31T00:00:00Z", "31T24:00:00Z", r"line 14: phases\[1\].closes: There is no time .* hour"),
        ("10-31T00:00:00Z", "11-31T00:00Z", r"line 14: phases\[1\].closes: There is no such time"),
        ("    title: Final\n", "", r"line 11: phases\[1\].title: this key is required"),
        ("results: sealed", "title: Last", "title is given twice, on lines 12 and 16"),
        ("phase-2", "phase-1", "phases: 2 phases have the slug phase-1"),
        ("slug: pgdl", "slug: pgdl\nregistration: domains", "email_domains: List domains"),
        ("2020-07-15T02:00:00+02:00", "'2020'", r"phases\[0\].opens: .*2027-01-10T00:00:00Z"),
        ("overview.md", "absent.md", r"pages.Overview: .*absent.md: No such file"),
        ("overview.md", "one.zip", r"pages.Overview: .*one.zip is not UTF-8"),
        ("[two]", "[absent]", r"phases\[1\].tasks\[0\]: .*absent does not exist"),
        ("[two]", "[two, two]", r"phases\[1\].tasks\[1\]: .*named task_b"),
        ("[two]", "[broken]", r"phases\[1\].tasks\[0\]: task_c: .*model_3"),
        ("[two]", "[public]", r"phases\[1\].tasks\[0\]: toy: .*hyperparameters"),
    ],
)
@only_on("sqlite")
def test_a_mistake_is_reported_with_its_key(apply, platform, old, new, cause):
    with pytest.raises(InputError, match=cause):
        apply(FILE.replace(old, new))
    with platform.reading() as session:
        assert all_competitions(session) == []


def test_with_rescore_the_tasks_of_a_running_phase_change(apply, site):
    shared = FILE + "    allow_shared_tasks: true\n"
    apply(shared.replace("one.zip", "one.zip, two").replace("[public]", "[]"))
    site.upload(site.member("A"))
    while claim := site.claim():
        site.answer(claim)
    with pytest.raises(InputError, match=r"(?s)task_b is withdrawn.*Team A goes from.*--rescore"):
        apply()
    apply(rescore=True)
    assert site.leaderboard().entries[0].tasks == {"task_a": 0}


def test_an_export_applies_as_the_same_competition(apply, site, tmp_path):
    extra = "rules: overview.md\nregistration: domains\nemail_domains: [example.org]\ndraft: true\n"
    apply(
        extra
        + FILE.replace("Final", "'Finale: 汎化 #2'").replace("10-31T00:00:00", "10-31T00:00:00.5")
    )
    export = site.read(export_bundle, site.platform, OPERATOR, "pgdl")
    before = database_rows(site.platform)
    archive = tmp_path / export.filename
    archive.write_bytes(b"".join(export.chunks))
    with pytest.raises(InputError, match="Unpack it"):
        apply_file(site.platform, archive)
    shutil.unpack_archive(archive, tmp_path / "export")
    apply_file(site.platform, tmp_path / "export/competition.yaml")
    assert database_rows(site.platform) == before


def test_a_phase_keeps_a_quota_that_its_file_leaves_out(apply, site):
    def quotas():
        found = site.read(lambda session: list(find_competition(session, "pgdl").phases))
        return [(each.max_submissions, each.max_submissions_per_day) for each in found]

    apply(FILE.replace("day: 3", "day: unlimited"))
    assert quotas() == [(None, None), (3, 5)]
    apply(FILE.replace("max_submissions_per_day: 3", "") + "    max_submissions: unlimited\n")
    assert quotas() == [(None, None), (None, 5)]


def test_edits_on_the_site_are_shown_and_kept_until_they_are_overwritten(apply, site):
    apply()
    site.act(pages.save_page, None, Text(title="FAQ", markdown="Ask."))
    site.act(pages.save_rules, Rules(markdown="Be fair."))
    site.act(phases.add_phase, PhaseSettings(slug="extra", title="Extra", opens=OPENS))
    site.act(closing.close_phase, "phase-1", CLOSES)
    site.propose(task_a="float64")
    before = database_rows(site.platform)
    with pytest.raises(OverwriteRequired) as error:
        apply(FILE.replace("Final", "Last"))
    for words in (
        "pages.FAQ: only on the site",
        "-Be fair.",
        "phases.extra: only on the site",
        'phases.phase-1.closes: "2020-07-16T00:00:00Z" on the site, none in the file',
        "phases.phase-1.tasks.task_a: the site has another version",
    ):
        assert words in str(error.value)
    assert "Last" not in str(error.value) and database_rows(site.platform) == before
    apply(overwrite=True)
    apply(FILE.replace("Final", "Last"))
    assert site.read(lambda session: find_competition(session, "pgdl").rules) == ""


@pytest.mark.parametrize(("first", "then"), [("", "gpu"), ("cpu", "gpu"), ("cpu", "")])
def test_a_device_does_not_undo_a_runtime_that_was_chosen_on_the_site(apply, site, first, then):
    def with_device(device):
        return FILE + (f"    device: {device}\n" if device else "")

    def pin():
        return site.read(lambda session: find_competition(session, "pgdl").phases[1].runtime.pin)

    apply(with_device(first))
    chosen = Pin(Device.CPU, threads=4)
    site.act(change_runtime, "phase-2", chosen)
    apply(with_device(first))
    with pytest.raises(OverwriteRequired, match=r"phase-2.device: .* on the site: CPU, 4 threads"):
        apply(with_device(then))
    assert pin() == chosen
    apply(with_device(then), overwrite=True)
    assert pin().device == (then or None)
    apply(with_device(first))


def test_an_edit_that_the_file_has_or_leaves_alone_stops_nothing(apply, site):
    apply()
    terms = site.read(lambda session: PhaseSettings.of(find_competition(session, "pgdl").phases[1]))
    edited = terms.model_copy(update={"title": "Last", "max_submissions": 7})
    site.act(phases.update_phase, "phase-2", edited)
    text = FILE.replace("Final", "Last")
    apply(text)
    with pytest.raises(OverwriteRequired, match="max_submissions: 7 on the site, 2 in"):
        apply(text + "    max_submissions: 2\n")
    apply()


@only_on("sqlite")
def test_a_line_break_counts_once_against_the_length_of_a_page(apply, folder):
    longest = "a\r\n" * 25_000
    assert len(Rules(markdown=longest).markdown) == 50_000
    (folder / "overview.md").write_bytes(longest.encode())
    apply()
    for extra, cause in (("a", "more than 50,000 characters"), ("a" * 2**21, "larger than 2 MB")):
        (folder / "overview.md").write_bytes((longest + extra).encode())
        with pytest.raises(InputError, match=rf"pages.Overview: .*overview.md .*{cause}"):
            apply()
        with pytest.raises(ValueError, match="at most 50000 characters"):
            Rules(markdown=longest + extra)


def forget_applied(site):
    with site.platform.writing() as session:
        session.execute(update(Competition).values(applied=None))


def test_without_a_record_an_action_that_is_no_edit_does_not_stop_a_file(apply, site):
    admin = site.user("admin", is_admin=True)
    apply()
    pages.announce(site.platform, admin, "pgdl", Text(title="News", markdown="No edit."))
    forget_applied(site)
    apply(FILE.replace("Final", "Last"))
    assert site.read(all_competitions)[0].phases[1].title == "Last"


@pytest.mark.parametrize(
    ("edit", "arguments", "key"),
    [
        (update_settings, [CompetitionSettings(title="Other")], "title"),
        (pages.save_rules, [Rules(markdown="Be fair.")], "rules"),
        (pages.save_page, [0, Text(title="Overview", markdown="New")], "pages.Overview"),
        (pages.delete_page, [0], "pages.Overview"),
        (phases.add_phase, [PhaseSettings(slug="new", title="N", opens=OPENS)], "phases.new"),
        (closing.close_phase, ["phase-1", CLOSES], "phases.phase-1.closes"),
        (phases.delete_phase, ["phase-2"], "phases.phase-2"),
        (move_task, [2, "phase-2"], "phases.phase-2.tasks.task_a"),
    ],
)
def test_without_a_record_the_audit_log_tells_of_each_edit(apply, site, edit, arguments, key):
    apply(), forget_applied(site)
    edit(site.platform, site.user("admin", is_admin=True), "pgdl", *arguments)
    with pytest.raises(OverwriteRequired, match=f"  {key}:"):
        apply()


def test_a_file_that_leaves_out_private_publishes_nothing(apply, site):
    for start, is_private in (("private: true\n", True), ("", True), ("private: false\n", False)):
        apply(start + FILE)
        assert site.read(find_competition, "pgdl").private is is_private
