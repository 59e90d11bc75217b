"""A small archive or table that stands for a huge one is refused under a cap on memory and time."""

import io
from zipfile import ZipFile

import openpyxl
import pytest

from tasks_data.readers.tables import read_table
from tasks_data.reference import read_references
from tasks_data.storage.decoded import decode
from tasks_data.storage.messages import Example, Tensor
from tasks_data.storage.shards import _checksum
from tests.support.capped import run_capped
from tests.support.uploads import zipped

pytestmark = pytest.mark.slow

SHEET = "xl/worksheets/sheet1.xml"


def workbook(more_rows):
    book = openpyxl.Workbook()
    book.active.append(["a", "b"])
    book.save(buffer := io.BytesIO())
    with ZipFile(buffer) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return zipped(
        files | {SHEET: files[SHEET].replace(b"</sheetData>", more_rows + b"</sheetData>")}
    )


def far_cells(column, rows):
    return "".join(f'<row r="{n}"><c r="{column}{n}"><v>1</v></c></row>' for n in rows).encode()


TABLES = {
    "a wide header over short rows": (
        lambda: ("a," + ",".join(map(str, range(10_000))) + "\n1" * 100_000).encode(),
        "spans more than",
    ),
    "cells in the last column": (
        lambda: workbook(far_cells("XFD", range(2, 20_000))),
        "spans more",
    ),
    "a row far below": (lambda: workbook(far_cells("A", [10**12])), "spans more than"),
    "endless rows": (lambda: workbook(b"<row><c/></row>" * 2_000_000), "expands over 200 times"),
}


@pytest.mark.parametrize("case", TABLES)
def test_a_table(case, tmp_path):
    make, message = TABLES[case]
    (tmp_path / "table").write_bytes(make())
    assert message in run_capped(read_table, tmp_path / "table", ["a"], seconds=8)


@pytest.mark.parametrize(
    ("depth", "count", "message"),
    [(490, 2000, "over 32 folders deep"), (31, 4000, "more than 100,000 folders")],
)
def test_a_zip_of_tasks(depth, count, message, tmp_path):
    files = {f"{n}/{'a/' * depth}model_configs.json": b"" for n in range(count)}
    (tmp_path / "tasks.zip").write_bytes(zipped(files))
    assert message in run_capped(read_references, tmp_path / "tasks.zip")


def test_a_record_with_countless_dimensions(tmp_path):
    shape = {"dim": [{"size": 2**62}] * 200_000}
    example = Example()
    values = example.features.feature.add(key=b"inputs").value.bytes_list.value
    values.append(Tensor(dtype=1, tensor_shape=shape).SerializeToString())
    length = len(record := example.SerializeToString()).to_bytes(8, "little")
    (tmp_path / "shard").write_bytes(length + _checksum(length) + record + _checksum(record))
    assert "200,000 dimensions" in run_capped(decode, [tmp_path / "shard"], tmp_path)
