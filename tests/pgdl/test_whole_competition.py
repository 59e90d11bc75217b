"""One competition from its draft to its publication: a real browser, site, worker and sandbox."""

import json
import re
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from competition.accounts.users import create_user
from tests.support.browser import browser
from tests.support.commands import running
from tests.support.person import PASSWORD, Person
from tests.support.sandboxes import launcher_for
from tests.support.site import fresh_data_dir, platform, settings
from tests.support.tasks import write_task, zip_folder

pytestmark = [pytest.mark.slow, pytest.mark.long]

__all__ = ["browser", "fresh_data_dir", "platform", "settings"]

TITLE = "Generalization 2027"


def write_perfect_measure(folder, task):
    """Every bias of model_N is N, so this orders one task perfectly."""
    reference = json.loads((folder / f"reference_data/{task}/model_configs.json").read_text())
    gaps = [1 - model["metrics"]["test_acc"] for model in reference.values()]
    path = folder.with_name(f"knows_{task}.py")
    path.write_text(
        f"def complexity(model, dataset):\n    return {gaps}[int(model.weights[1][0])]\n"
    )
    return path


def test_a_whole_competition(browser, platform, tmp_path):
    launcher_for("bubblewrap")
    create_user(platform, "admin@example.org", "Administrator", PASSWORD, is_admin=True)
    first, second = (
        write_task(tmp_path / "one", "task_a", seed=1),
        write_task(tmp_path / "two", "task_b", seed=2),
    )
    variables = {"PGDL_DATA_DIR": platform.settings.data_dir, "PGDL_SANDBOX": "bubblewrap"}
    with (
        running("serve", "--port", 0, "--no-worker", **variables) as serve,
        running("worker", "--slots", 1, **variables) as worker,
    ):
        address = serve.wait_for(r"http://\S+")[0]
        organizer, a, b = people = [Person(browser, address) for _ in range(3)]

        organizer.follow("Sign in")
        organizer.press("Sign in", {"E-mail address": "admin@example.org", "Password": PASSWORD})
        organizer.follow("New competition")
        organizer.press("Create the draft", {"Title": TITLE, "Slug": "g27"})
        organizer.follow("Pages", "Add a page")
        organizer.press("Save", {"Title": "Overview", "Text": r"Predict $\frac{a}{b}$."})
        organizer.follow("Edit the rules")
        organizer.press("Save", {"Text": "Be fair."})
        organizer.follow("Phases", "Add a phase")
        organizer.press("Save", {"Title": "Development", "Slug": "one", "Submissions a day": "3"})
        organizer.follow("Add a phase")
        final = {
            "Title": "Final",
            "Slug": "two",
            "Submissions in all": "1",
            "Results": "Sealed until you publish them",
        }
        organizer.page.get_by_label("Teams upload to this phase").uncheck()
        organizer.press("Save", final)
        organizer.follow("Tasks")
        organizer.press(
            "Upload and check", {"Archive": zip_folder(first), "Place": "Hidden in Development"}
        )
        organizer.awaits("applied")
        organizer.follow("Tasks")
        organizer.press(
            "Check this path", {"Path": str(second), "Where they go": "Hidden in Final"}
        )
        organizer.awaits("applied")
        organizer.follow("Settings")
        organizer.press("Publish")
        organizer.sees("The competition is published")

        for person, name, measure in (
            (a, "Team A", write_perfect_measure(first, "task_a")),
            (b, "Team B", write_perfect_measure(second, "task_b")),
        ):
            person.sign_up(name[-1].lower())
            person.follow(TITLE)
            expect(person.page.locator("math mfrac")).to_be_visible()
            person.follow("Take part")
            person.press("Create team", {"Team name": name, "I accept the rules": True})
            person.press("Upload", {"Submission file": measure})
        a.awaits("finished")
        a.press("Pick for Final")
        b.awaits("finished")
        a.follow("Leaderboard")
        best, other = a.leaderboard_rows()
        assert best.startswith("1 Team A Your team 100.00") and other.startswith("2 Team B")

        organizer.follow("Phases", "Carry entries forward")
        expect(organizer.page.locator("tbody")).to_contain_text(
            re.compile("Team A.*Its pick.*Team B.*Its best", re.S)
        )
        expect(organizer.page.get_by_role("button", name="Carry these")).to_have_count(0)
        organizer.press("Close it now")
        organizer.press("Carry these entries")
        organizer.sees("Entries carried forward: 2")
        for person in (a, b):
            person.follow("Submissions", "Final")
            person.page.get_by_role("link", name="knows_task").click()
            person.sees("Its score is sealed")
            person.follow("Leaderboard")
            person.sees("The results are sealed")

        organizer.press("Publish the results")
        organizer.sees("The results are published")
        b.page.reload()
        best, other = b.leaderboard_rows()
        assert best.startswith("1 Team B Your team 100.00") and other.startswith("2 Team A")

        organizer.page.get_by_role("region", name="Final").get_by_role(
            "button", name="Release"
        ).click()
        organizer.sees("The tasks are released")
        b.follow("Data")
        with b.page.expect_download() as download:
            b.follow("task_b.zip")
        with ZipFile(download.value.path()) as archive:
            answers = "reference_data/task_b/model_configs.json"
            assert archive.read(answers) == (second / answers).read_bytes()
        assert [person.violations for person in people] == [[]] * 3
        assert "Traceback" not in serve.output + worker.output
