"""Fuzzes one of our parsers with atheris, which CI does not run. A finding becomes a plain test.

python -m tests.fuzz.guided shards|zips|tables|protocol [libFuzzer's options] [a finding's file]
"""

import io
import json
import struct
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch
from zipfile import ZipInfo

import atheris
import numpy as np

with atheris.instrument_imports(include=["ingestion_program", "scoring_program", "tasks_data"]):
    from ingestion_program.contract.local_call import LocalCall
    from ingestion_program.contract.packing import Packing
    from ingestion_program.contract.reading import read_upload
    from ingestion_program.contract.submission import SubmissionFiles
    from ingestion_program.contract.verdicts import Verdict
    from scoring_program.runs.table import TableOptions, read_run_table
    from tasks_data.base.errors import InputError
    from tasks_data.readers.archives import open_folder
    from tasks_data.readers.number_rows import read_number_rows
    from tasks_data.storage.decoded import decode
    from tasks_data.storage.graphs import Graph, Graphs
    from tasks_data.storage.shards import _checksum, _records, write_shard
    from tests.fuzz import test_sandbox_messages as messages
    from tests.support.uploads import CODE, zipped

SEPARATOR = b"\xfe\xfe"
"""Divides an input into records, names or messages."""


def shards(data, folder):
    """The records get their right checksums, which would otherwise stop nearly every input."""
    with (folder / "shard").open("wb") as file:
        for record in data.split(SEPARATOR):
            length = len(record).to_bytes(8, "little")
            file.write(length + _checksum(length) + record + _checksum(record))
    decode([folder / "shard"], folder)


def shards_seeds(folder):
    graph = Graph(np.ones((2, 1), "f4"), np.array([[0], [1]], "i4"), np.ones((1, 2), "i4"))
    for inputs in (np.ones((2, 2, 1)), Graphs.from_graphs([graph, graph])):
        write_shard(folder / "shard", inputs, np.arange(2))
        yield SEPARATOR.join(_records(folder / "shard"))


def zips(data, folder):
    """A whole zip, or names to make one of. What follows a | is the name's Unicode path field."""
    if not data.startswith(b"PK"):
        files, raw_names = {"complexity.py": CODE}, {}
        for index, name in enumerate(data.split(SEPARATOR)[:9]):
            raw, _, unicode_name = name.partition(b"|")
            member = ZipInfo(f"@{index}".ljust(len(raw), "@"))
            raw = raw_names[member.filename.encode()] = raw.ljust(2, b"/")
            field = struct.pack("<BL", 1, zlib.crc32(raw)) + unicode_name
            member.extra = struct.pack("<HH", 0x7075, len(field)) + field if unicode_name else b""
            files[member] = b"1" * (index % 2)
        data = zipped(files)
        for placeholder, raw in raw_names.items():
            data = data.replace(placeholder, raw)
    (folder / "a.zip").write_bytes(data)
    with suppress(InputError), open_folder(folder / "a.zip"):
        pass
    submission = read_upload(io.BytesIO(data), "a.zip", Packing() if len(data) % 4 else None)
    assert SubmissionFiles.from_zip(io.BytesIO(submission.to_zip())) == submission
    submission.write_to(folder / "out")
    assert all(
        (folder / "out" / n).resolve().is_relative_to(folder / "out") for n in submission.files
    )


def zips_seeds(_):
    yield zipped({"a/complexity.py": CODE, "a/é": b"1"})
    with patch("zipfile.ZIP64_LIMIT", 1):  # so that sizes and offsets have 64 bits
        large = zipped({"a": b"1", "complexity.py": CODE})
    yield large
    yield SEPARATOR.join(
        [b"a\\b", b"pgdl-packages/c/d.py", b"\x82t\x82|\xc3\xa9t\xc3\xa9", b"./e/"]
    )
    yield SEPARATOR.join([b"pgdl-packages/a", b"pgdl-packages/pgdl-packages/b/c", b"wandb/.git/x"])


def tables(data, folder):
    (path := folder / "runs.csv").write_bytes(data)
    with suppress(InputError):
        read_number_rows(path).whole()
    options = TableOptions(["m*"], ["h*"], "gap" if b"gap" in data else None, skip_failed=True)
    list(read_run_table(path, options).lines())


def tables_seeds(_):
    yield b'h1,h2,seed,m,train_acc,test_acc\n1,a,0,0.5,1,90%\n2,"b",1,1e3,0.9,0.8\n'
    yield b"title\nh1\th2\tm\tgap\n" + b"".join(b"0,%d\t%d\t1\t.1\n" % (n, n) for n in range(10))
    yield b"1;2\n3;4\n"


def protocol(data, folder):
    """Each part is a line as it is, or the text of a field. Its first byte says which."""
    lines = [json.dumps(event).encode() for event in (messages.READY, messages.STARTED)]
    for part in filter(None, data.split(SEPARATOR)):
        text = part[1:].decode(errors="surrogateescape")
        event = {
            b"o": messages.OUTPUT | {"text": text},
            b"f": {"event": "file", "path": text, "data": "MQ=="},
            b"e": messages.ENDED | {"result": text},
        }.get(part[:1])
        lines.append(json.dumps(event).encode() if event else part)
    (kept := folder / "kept").mkdir()
    is_local = len(data) % 2
    outcome = launcher.outcome(lines, **({"call": LocalCall(), "files": kept} if is_local else {}))
    assert outcome.verdict is not Verdict.PLATFORM_FAULT, outcome.error
    assert list(folder.iterdir()) == [kept]
    if not is_local:
        messages.require_storable(outcome)


def protocol_seeds(_):
    named = {"verdict": "ok", "named_values": {"a": 1}, "imported_files": {"m": "m.py"}}
    for result in (messages.ANSWER, named, {"verdict": "exception", "error": "e"}):
        for output in (b"oa", b"oab"):
            memory, ended = json.dumps(messages.MEMORY).encode(), b"e" + json.dumps(result).encode()
            yield SEPARATOR.join([output, memory, ended])
            yield SEPARATOR.join([output, b"fa/b", b"fa/c", ended])
    yield json.dumps(messages.VALID_END).encode()


TARGETS = {
    "shards": (shards, shards_seeds),
    "zips": (zips, zips_seeds),
    "tables": (tables, tables_seeds),
    "protocol": (protocol, protocol_seeds),
}


def attempt(data):
    with TemporaryDirectory(dir=scratch) as folder, suppress(InputError):
        target(data, Path(folder))


if __name__ == "__main__":
    if sys.argv[1:2] not in ([name] for name in TARGETS):
        sys.exit(__doc__)
    (target, seeds), options = TARGETS[sys.argv[1]], sys.argv[2:]
    scratch = Path(mkdtemp(prefix="fuzz-"))  # It is kept, with the corpus and any finding.
    (corpus := scratch / "corpus").mkdir()
    for number, seed in enumerate(seeds(scratch)):
        (corpus / f"seed-{number}").write_bytes(seed)
    launcher = messages.ScriptedLauncher(scratch)
    defaults = ["-max_total_time=120", "-timeout=10", f"-artifact_prefix={scratch}/"]
    inputs = [] if any(not each.startswith("-") for each in options) else [str(corpus)]
    atheris.Setup([sys.argv[0], *defaults, *options, *inputs], attempt)
    atheris.Fuzz()
