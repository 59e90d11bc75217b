import openpyxl
import pandas as pd
import pytest

from tasks_data.base.errors import InputError
from tasks_data.readers.tables import read_table

COLUMNS = ("text", "label")


def texts(path):
    return [row["text"] for row in read_table(path, COLUMNS).values()]


@pytest.mark.parametrize(
    "given",
    [['"It starts well', "Awful", 'and ends."'], ['"Jaws" it is not', '"Fine"'], ['"', '"']],
)
def test_an_unquoted_tsv_has_a_row_for_each_line(tmp_path, given):
    (tmp_path / "t.tsv").write_text("text\tlabel\n" + "".join(f"{text}\tx\n" for text in given))
    assert texts(tmp_path / "t.tsv") == given


@pytest.mark.parametrize(
    "given", [['"Jaws" it is not', "a"], ["two\nlines", "a"], ["a\tb", "c\td"]]
)
def test_a_quoted_tsv_keeps_its_cells(tmp_path, given):
    pd.DataFrame({"text": given, "label": "x"}).to_csv(tmp_path / "t.tsv", sep="\t", index=False)
    assert texts(tmp_path / "t.tsv") == given


def test_a_workbook_is_read_from_the_one_sheet_with_the_table(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Notes", "on the runs"])
    sheet = book.create_sheet("Runs")
    for row in (["My runs"], [], ["Text", "label"], [0.5, True], [], ["64_32", None]):
        sheet.append(row)
    book.save(path)
    assert read_table(path, COLUMNS) == {
        4: {"text": "0.5", "label": "True"},
        6: {"text": "64_32", "label": ""},
    }
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="on the sheets Runs, Runs Copy"):
        read_table(path, COLUMNS)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match=r"is no \.xlsx workbook"):
        read_table(path, COLUMNS)


def test_a_title_that_is_also_a_columns_name_is_no_header(tmp_path):
    (tmp_path / "t.csv").write_text("Model\nmodel;width\na;1\n")
    assert read_table(tmp_path / "t.csv", ["model"]) == {3: {"model": "a", "width": "1"}}


@pytest.mark.parametrize(
    ("required", "message"),
    [
        (["model", "mode"], "no column model. The nearest is 'params.model'."),
        (["mode", "optimiser"], "no column optimiser. The nearest is 'optimizer'."),
    ],
)
def test_a_missing_column_is_named_with_the_nearest(tmp_path, required, message):
    (tmp_path / "t.csv").write_text("Export\n,mode,params.model,optimizer\n0,a,b,c\n")
    with pytest.raises(InputError) as error:
        read_table(tmp_path / "t.csv", required)
    assert str(error.value) == f"{tmp_path / 't.csv'} has {message}"
