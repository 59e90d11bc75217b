"""Zips a record with the files that are made from it, the released data and their checksums."""

import hashlib
import io
from collections.abc import Mapping
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from scoring_program.archive.record import CHECKSUMS_FILE, RECORD_FILE, ResultsRecord
from scoring_program.archive.rendering import render


def write_archive(results: ResultsRecord, data: Mapping[str, bytes]) -> bytes:
    """`data` has the reference data and the values, by the paths that the record gives."""
    files = {path: text.encode() for path, text in render(results).items()}
    files |= {RECORD_FILE: results.model_dump_json(indent=1).encode(), **data}
    lines = [f"{hashlib.sha256(files[path]).hexdigest()}  {path}\n" for path in sorted(files)]
    files[CHECKSUMS_FILE] = "".join(lines).encode()  # As `sha256sum --check` reads it.
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            member = ZipInfo(path)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content, ZIP_DEFLATED)
    return buffer.getvalue()
