"""Downloads of public datasets, from a server on loopback that stands in for the publisher."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tasks_data.base.errors import InputError
from tasks_data.training.sources import downloads, public

FILE = "letter-recognition.data"
LETTERS = "".join(f"{'AB'[n % 2]}{f',{n}' * 16}\n" for n in range(20)).encode()


@pytest.fixture
def published(tmp_path, monkeypatch):
    """The file that the server gives."""
    (tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        checksums = {FILE: hashlib.sha256(LETTERS).hexdigest()}
        home = downloads.Home(f"http://127.0.0.1:{server.server_port}/", checksums)
        monkeypatch.setitem(downloads.HOMES, "letter", home)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "site" / FILE
        server.shutdown()


def test_a_dataset_is_downloaded_once(published, capsys):
    published.write_bytes(LETTERS)
    assert not public.is_at_hand("letter")
    assert public.letter(None).inputs.shape == (20, 16)
    assert f"/{FILE} into" in capsys.readouterr().err

    published.unlink()
    assert public.is_at_hand("letter")
    assert public.letter(None).inputs.shape == (20, 16)
    assert "Downloading" not in capsys.readouterr().err


def test_a_file_with_another_checksum_is_not_kept(published):
    published.write_bytes(LETTERS.replace(b"A", b"C"))
    with pytest.raises(InputError, match=r"Give a local copy of letter .* SHA256 hash"):
        public.letter(None)
    assert not public.is_at_hand("letter")


def test_a_damaged_copy_in_the_cache_is_downloaded_again(published):
    published.write_bytes(LETTERS)
    (downloads.download("letter") / FILE).write_bytes(LETTERS[:300])
    assert public.letter(None).inputs.shape == (20, 16)


def test_a_file_that_is_gone_names_its_address_and_the_way_out(published):
    with pytest.raises(
        InputError, match=rf"--data .* http://127.0.0.1:\d+/{FILE} could not .* 404"
    ):
        public.letter(None)


def test_every_named_dataset_has_a_home_with_https():
    assert downloads.HOMES.keys() == public.READERS.keys()
    assert {home.address.partition(":")[0] for home in downloads.HOMES.values()} == {"https"}
