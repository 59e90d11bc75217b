import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from worker.cache.disk import DiskCache
from worker.health import Health, NotEnoughSpace

SIZE = 10_000


class SmallCache:
    """A disk with room for two folders, and the names of those that had to be made."""

    def __init__(self, folder):
        self.root, self.made = folder / "cache", []
        self.disk = DiskCache(self.root, folder, limit_bytes=int(2.5 * SIZE))

    def hold(self, name):
        def make(folder):
            self.made.append(name)
            (folder / "data").write_bytes(name.encode() * SIZE)

        return self.disk.hold(name, make)

    def use(self, *names):
        for name in names:
            with self.hold(name) as entry:
                assert (entry.folder / "data").read_bytes() == name.encode() * SIZE

    def kept(self):
        return sorted(path.name for path in self.root.iterdir())


@pytest.fixture
def cache(tmp_path):
    return SmallCache(tmp_path)


def test_slots_that_ask_together_fetch_once(cache):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(cache.use, "a" * 8))
    assert cache.made == ["a"]


def test_the_longest_unused_makes_room(cache):
    cache.use("a", "b")
    for age, name in enumerate("ab"):
        os.utime(cache.root / name, (age, age))
    cache.use("a", "c")
    assert cache.kept() == ["a", "c"]


def test_what_another_worker_uses_stays_until_it_is_let_go(cache, tmp_path):
    with cache.hold("a"), cache.hold("b"), cache.hold("c"):
        SmallCache(tmp_path).disk.trim(to_bytes=0)
        assert cache.kept() == ["a", "b", "c"]
    cache.use("d")
    assert len(cache.kept()) == 2


def test_a_folder_that_alone_passes_the_limit_outlasts_a_heartbeat(cache, tmp_path):
    cache.use("large")
    Health(tmp_path, cache.disk, min_free_mb=0).free_space()
    cache.use("large")
    assert cache.made == ["large"]


def test_two_workers_that_fetch_at_once_share_the_first_copy(cache, tmp_path):
    with cache.disk.hold("a", lambda _: SmallCache(tmp_path).use("a")) as entry:
        assert (entry.folder / "data").exists()
        assert entry.is_unchanged()


def flip_a_bit_unnoticed(path):
    before, content = path.stat(), path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("name", ["data", "checksums.json"])
@pytest.mark.parametrize("damage", [flip_a_bit_unnoticed, os.unlink, lambda p: os.truncate(p, 9)])
def test_damage_is_found_before_use_and_mended(cache, name, damage):
    cache.use("a")
    damage(cache.root / "a" / name)
    cache.use("a", "a")
    assert cache.made == ["a", "a"]


def test_the_whole_cache_may_be_deleted(cache):
    cache.use("a")
    shutil.rmtree(cache.root)
    assert cache.disk.size_bytes() == 0
    cache.use("a")
    assert cache.made == ["a", "a"]


def test_damage_during_use_shows(cache):
    with cache.hold("a") as entry:
        assert entry.is_unchanged()
        os.truncate(entry.folder / "data", 9)
        assert not entry.is_unchanged()


def test_a_fetch_that_fails_leaves_nothing(cache, tmp_path):
    with pytest.raises(ZeroDivisionError), cache.disk.hold("a", lambda _: 1 / 0):
        pass
    assert list(tmp_path.rglob("*")) == []


def test_a_short_disk_empties_the_cache_and_stops_work(cache, tmp_path):
    cache.use("a")
    roomy, short = (Health(tmp_path, cache.disk, min_free_mb) for min_free_mb in (0, 10**12))
    roomy.free_space()
    assert (cache.kept(), roomy.unhealthy_reason()) == (["a"], None)
    short.free_space()
    assert cache.kept() == []
    assert "disk has less than" in short.unhealthy_reason()


def test_the_cache_is_not_emptied_for_what_could_never_fit(cache, tmp_path):
    cache.use("a")
    with pytest.raises(NotEnoughSpace):
        Health(tmp_path, cache.disk, min_free_mb=0).require_space(10**18)
    assert cache.kept() == ["a"]
