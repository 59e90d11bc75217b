import hashlib
import random

import pytest

from competition.store import FileStore, StoreError


@pytest.fixture
def store(tmp_path):
    return FileStore((tmp_path / "store").as_uri())


def test_a_file_of_many_chunks_comes_back_under_its_hash(store, tmp_path):
    content = random.Random(0).randbytes(12 * 2**20)
    (tmp_path / "in").write_bytes(content)
    digest = store.add_file(tmp_path / "in")
    store.fetch(digest, tmp_path / "out")
    assert digest == hashlib.sha256(content).hexdigest() == store.add_bytes(content)
    assert (tmp_path / "out").read_bytes() == content


def test_an_empty_file_is_a_file(store):
    assert store.read(store.add_bytes(b"")) == b""


def test_a_damaged_file_is_never_delivered(store, tmp_path):
    digest = store.add_bytes(b"weights")
    next((tmp_path / "store").rglob(digest)).write_bytes(b"wEights")
    with pytest.raises(StoreError, match="damaged"):
        store.fetch(digest, tmp_path / "out")
    assert [child.name for child in tmp_path.iterdir()] == ["store"]


def test_a_missing_file_is_named(store):
    with pytest.raises(StoreError, match=r"0{64} cannot be read"):
        store.read("0" * 64)
