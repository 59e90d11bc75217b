"""Every release's data directory opens whole, in place and through a backup."""

import pytest

from competition.accounts.users import find_user, has_password
from competition.backup import back_up_site, restore_site
from competition.upgrade.opening import open_platform
from tests.support import released
from tests.support.site import Site

each_release = pytest.mark.parametrize(
    "archive", sorted(released.FOLDER.glob("*.tar.xz")), ids=lambda path: path.name
)


def assert_intact(settings, recorded, tmp_path):
    with open_platform(settings) as platform:
        site, at_first = Site(platform, {}), recorded["at_first"]
        assert released.only_recorded_keys(at_first, released.describe(site)) == at_first
        assert has_password(site.read(find_user, released.ORGANIZER), released.PASSWORD)
        for submission in at_first["submissions"]:
            assert platform.store.read(submission["digest"]).startswith(b"PK")
        platform.store.fetch_upload(at_first["task_changes"][-1]["upload"], tmp_path / "upload")
        assert (tmp_path / "upload").read_bytes() == b"waits for a worker"

        released.finish(site)
        at_last = recorded["at_last"]
        assert released.only_recorded_keys(at_last, released.leaderboards(site)) == at_last
        assert site.upload(site.member("E")) == len(at_first["submissions"]) + 1


@each_release
def test_it_opens_and_its_unfinished_work_gets_the_recorded_scores(archive, tmp_path):
    assert_intact(*released.unpack(archive, tmp_path), tmp_path)


@pytest.mark.slow
@each_release
def test_its_backup_restores_into_this_release_on_postgresql(archive, tmp_path, new_site):
    old, recorded = released.unpack(archive, tmp_path)
    database, backup = old.data_dir / "records.sqlite", tmp_path / "backup.tar"
    if not backup.exists():  # The first release made none, so this one makes it, without upgrading.
        before = database.read_bytes()
        with backup.open("wb") as file:
            back_up_site(old, file)
        assert database.read_bytes() == before
    new = new_site("postgresql")
    open_platform(new).close()  # As `docker compose up` leaves it.
    with backup.open("rb") as file:
        restore_site(new, file, "backup.tar")
    assert_intact(new, recorded, tmp_path)
