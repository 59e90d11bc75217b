"""Opens the store that `PGDL_STORE_URL` names. No error message repeats its credentials."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, S3Store, from_url

_S3_FORM = "s3://KEY:SECRET@BUCKET/PREFIX?endpoint=https://HOST&region=REGION"
# A large file may take hours, but a server that stops responding times out within a minute.
_TIMEOUTS: Any = {"timeout": timedelta(hours=12), "read_timeout": timedelta(seconds=30)}
_RETRIES: Any = {"max_retries": 5, "retry_timeout": timedelta(minutes=3)}


def open_object_store(url: str) -> ObjectStore:
    """Open a folder or a bucket, without sending a request. Raises `ValueError` for a bad URL."""
    try:
        if url.startswith("file:"):
            return _open_folder(url)
        return _open_s3(url) if url.startswith("s3:") else from_url(url)
    except BaseError:
        raise ValueError(f"Write file:///FOLDER, or {_S3_FORM}.") from None


def credentials_in(url: str) -> list[str]:
    """The secret key and the access key in a URL, in that order, if it has them."""
    parts = urlsplit(url)
    return [unquote(key) for key in (parts.password, parts.username) if key]


def _open_folder(url: str) -> LocalStore:
    parts = urlsplit(url)
    if parts.netloc not in ("", "localhost"):
        raise ValueError("A folder's URL has three slashes: file:///FOLDER.")
    folder = Path(unquote(parts.path))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # It will hold reference data.
    except OSError as error:
        raise ValueError(f"{folder} cannot be made: {error}.") from None
    return LocalStore(folder)


def _open_s3(url: str) -> S3Store:
    """Open a bucket. What the URL leaves out comes from the `AWS_*` variables."""
    parts = urlsplit(url)
    bucket = parts.netloc.rpartition("@")[2]
    config: Any = dict(parse_qsl(parts.query))
    if "@" in parts.path + parts.query + parts.fragment:
        raise ValueError("In a key, write / as %2F, ? as %3F and # as %23.")
    lacks_one_key = bool(parts.username) != bool(parts.password)
    if not bucket or ":" in bucket or lacks_one_key or config.keys() - {"endpoint", "region"}:
        raise ValueError(f"Write {_S3_FORM}. All but the bucket is optional.")
    endpoint = config.get("endpoint", "https://")
    if not endpoint.startswith(("http://", "https://")):
        raise ValueError("The endpoint starts with https:// or http://.")
    if keys := credentials_in(url):
        config["secret_access_key"], config["access_key_id"] = keys
    return S3Store(
        bucket,
        prefix=unquote(parts.path).strip("/") or None,
        config=config,
        client_options=_TIMEOUTS | ({"allow_http": True} if endpoint.startswith("http:") else {}),
        retry_config=_RETRIES,
    )
