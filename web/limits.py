"""How large a request's body may be. The front server reads this too, and loads no Flask."""

from ingestion_program.contract.reading import MAX_UPLOAD_BYTES

MAX_FORM_BYTES = 512 * 1024
MIN_FREE_BYTES = 2**28
"""With less room on its disk, the site refuses large requests and reports itself unhealthy."""
MULTIPART = "multipart/form-data"
ARCHIVE_TYPES = ("application/zip", "application/octet-stream")


def max_body_bytes(mimetype: str) -> int:
    """The size limit of any request's body but an archive of tasks."""
    return MAX_FORM_BYTES + (MAX_UPLOAD_BYTES if mimetype == MULTIPART else 0)
