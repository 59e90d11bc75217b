import pytest
from argon2 import PasswordHasher
from sqlalchemy import select

from competition.accounts.tokens import issue_token, token_owner
from competition.accounts.users import create_user, find_user
from competition.base.errors import Conflict, NotFound, RequestError
from competition.submissions.eligibility import own_team
from competition.tables import ApiToken, User
from competition.teams.membership import create_team


def test_an_address_is_one_account_in_any_case(platform):
    create_user(platform, " Organizer@Example.org", "Organizer", "first password")
    with pytest.raises(Conflict, match=r"organizer@example\.org already"):
        create_user(platform, "organizer@example.org", "Other", "second password")
    with platform.reading() as session:
        user = find_user(session, "ORGANIZER@example.org")
    assert PasswordHasher().verify(user.password, "first password")


@pytest.mark.parametrize(
    ("email", "name", "password", "cause"),
    [
        ("nobody", "A", "long enough", "not an e-mail address"),
        ("a@example.org", " ", "long enough", "may not be empty"),
        ("a@example.org", "A", "short", "8 to 128 characters"),
    ],
)
def test_a_bad_account_is_refused_with_its_cause(platform, email, name, password, cause):
    with pytest.raises(RequestError, match=cause):
        create_user(platform, email, name, password)


def test_a_token_is_kept_only_as_a_hash_and_ends_with_its_account(site):
    user = site.user("a")
    token = issue_token(site.platform, user.email, "laptop")
    with site.platform.writing() as session:
        assert token_owner(session, token).id == user.id
        assert token_owner(session, session.scalar(select(ApiToken.digest))) is None
        session.get(User, user.id).active = False
        assert token_owner(session, token) is None


def test_a_token_needs_an_account(platform):
    with pytest.raises(NotFound, match=r"a@example\.org"):
        issue_token(platform, "a@example.org", "laptop")


def test_a_person_is_in_one_team(site):
    site.organize()
    with pytest.raises(Conflict, match="already in the team Team A"):
        create_team(site.platform, site.member("A"), "pgdl", "Another")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("team  a", "already a team named Team A"),
        ("Te\u200bam \uff21", "already a team named Team A"),
        ("\u200b", "may not be empty"),
        ("A\x1b[2J", "control characters"),
        ("A\0", "control characters"),
        ("\ud800", "control characters"),
        ("A\u202eB", "control characters"),
        ("x" * 61, "at most 60"),
    ],
)
def test_a_team_cannot_pass_for_another_or_upset_a_terminal(site, name, cause):
    site.organize()
    site.member("A")
    with pytest.raises(RequestError, match=cause):
        create_team(site.platform, site.user("b"), "pgdl", name)


def test_a_team_may_be_named_in_any_script(site):
    site.organize()
    user = site.user("a")
    create_team(site.platform, user, "pgdl", " 汎化  チーム ")
    assert site.read(own_team, user, "pgdl").name == "汎化 チーム"
