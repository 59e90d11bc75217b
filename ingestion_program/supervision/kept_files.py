"""Writes the files that a sandbox sends to a local command, and trusts none of their paths."""

from pathlib import Path

from ingestion_program.contract.local_call import MAX_KEPT_BYTES, MAX_KEPT_FILES, is_keepable
from ingestion_program.contract.protocol import FilePart


class FileReceiver:
    """Makes plain files in an empty folder, within the limits for one model."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: set[str] = set()
        self._bytes = 0

    def accept(self, part: FilePart) -> bool:
        """Appends the part to its file. Returns False if the server could not have sent it."""
        self._paths.add(part.path)
        self._bytes += len(part.data)
        is_too_much = len(self._paths) > MAX_KEPT_FILES or self._bytes > MAX_KEPT_BYTES
        if is_too_much or not is_keepable(part.path):
            return False
        path = self._folder / part.path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(part.data)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            return False  # It named one path both as a file and as a folder.
        return True
