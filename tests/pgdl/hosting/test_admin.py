import pytest
from argon2 import PasswordHasher
from click.testing import CliRunner

from competition.access.roles import OPERATOR, visible_phase
from competition.accounts.tokens import token_owner
from competition.accounts.users import find_user, has_password
from competition.base.errors import NotFound, RequestError
from competition.infrastructure.settings import Settings
from competition.upgrade.opening import open_platform
from pgdl.hosting.admin import admin
from tasks_data.base.errors import InputError
from tests.support.site import OBSTACLE, write_tensorflow_only_task
from tests.support.tasks import write_task

EMAIL = "organizer@example.org"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("PGDL_DATA_DIR", str(tmp_path / "data"))

    def run(*arguments, stdin=None):
        result = CliRunner().invoke(admin, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code == 0
        return result.stdout

    return run


@pytest.mark.parametrize(
    ("flags", "stdin", "is_admin"),
    [(("--password-stdin", "--admin"), "two words \r\n", True), ((), "two words \n" * 2, False)],
)
def test_a_new_account_gets_a_token_and_nothing_else_is_printed(run, flags, stdin, is_admin):
    run("create-user", EMAIL, "--name", "Organizer", *flags, stdin=stdin)
    token = run("token", EMAIL).removesuffix("\n")
    with open_platform(Settings()) as platform, platform.reading() as session:
        user = token_owner(session, token)
    assert (user.email, user.name, user.is_admin) == (EMAIL, "Organizer", is_admin)
    assert PasswordHasher().verify(user.password, "two words ")


@pytest.mark.parametrize("command", [("token", EMAIL), ("reset-password", EMAIL), ("backup", "-")])
def test_a_command_in_the_wrong_folder_says_so_and_makes_no_site(run, tmp_path, command):
    with pytest.raises(RequestError, match=f"no site here.*{tmp_path}/data"):
        run(*command)
    assert list(tmp_path.iterdir()) == []


def test_a_bad_setting_is_named_in_plain_words(run, monkeypatch):
    monkeypatch.setenv("PGDL_BROKER_URL", "127.0.0.1")
    with pytest.raises(InputError, match=r"^PGDL_BROKER_URL: write redis://"):
        run("migrate")


def test_a_token_for_nobody_is_refused(run):
    run("migrate")
    with pytest.raises(NotFound, match=EMAIL):
        run("token", EMAIL)


def test_apply_creates_the_competition_and_says_what_it_found(run, tmp_path):
    write_task(tmp_path / "tasks")
    write_task(tmp_path / "open", "open", seed=1)
    (tmp_path / "competition.yaml").write_text(
        "slug: pgdl\ntitle: PGDL\npublic_tasks: [open]\n"
        "phases: [{slug: one, title: One, opens: 2020-07-15T00:00:00Z, tasks: [tasks]}]"
    )
    output = run("apply", "--no-load", str(tmp_path / "competition.yaml"))
    assert output.splitlines() == [
        "PGDL is at /competitions/pgdl/",
        "  public, with their answers: open",
        "  one: task_a",
        "    Once it opens, everyone sees these names: task_a",
        "    Submissions for each team: 5 a day",
        "To show other names than the folders', set a phase's task_names.",
    ]
    with open_platform(Settings()) as platform, platform.reading() as session:
        assert visible_phase(session, OPERATOR, "pgdl", "one").scored_tasks[0].version


def test_apply_names_what_keeps_pytorch_from_a_task(run, tmp_path):
    write_tensorflow_only_task(tmp_path / "tasks", "wide")
    (tmp_path / "competition.yaml").write_text(
        "slug: pgdl\ntitle: PGDL\n"
        "phases: [{slug: one, title: One, opens: 2020-07-15T00:00:00Z, tasks: [tasks],"
        " results: sealed, task_names: {wide: Task 1}}]"
    )
    assert run("apply", "--no-load", str(tmp_path / "competition.yaml")).splitlines()[2:] == [
        "    wide is for TensorFlow only:",
        f"      model_2: model_config[0] (Dense): {OBSTACLE}.",
        "    Once it is published, everyone sees these names: Task 1",
        "    Submissions for each team: 3 in all and 5 a day",
    ]


def test_an_administrator_resets_a_password(run):
    run("create-user", EMAIL, "--name", "Organizer", "--password-stdin", stdin="the old one\n")
    run("reset-password", EMAIL, "--password-stdin", stdin="the new one\n")
    with open_platform(Settings()) as platform, platform.reading() as session:
        assert has_password(find_user(session, EMAIL), "the new one")
