"""Makes uploads, and reads them as a site does."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

from ingestion_program.contract.environment import Environment
from ingestion_program.contract.missing_packages import require_bundled
from ingestion_program.contract.reading import read_upload

CODE = b"def complexity(model, dataset):\n    return 1\n"


def zipped(files, compression=ZIP_DEFLATED):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def inspect_upload(data):
    """All that admission does with a zip before it is stored, for a sandbox with no packages."""
    files = read_upload(io.BytesIO(data), "entry.zip")
    framework = files.framework or "tensorflow"
    bare = Environment(framework=framework, python="3.11", platform="any", libraries={}, modules=[])
    require_bundled(files, bare)
