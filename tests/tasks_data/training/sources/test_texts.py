"""A user's table of texts as a recipe's dataset."""

import pytest

from tasks_data.base.errors import InputError
from tasks_data.training.datasets import load_split
from tasks_data.training.settings import Data
from tasks_data.training.sources.texts import commonest_tokens


@pytest.mark.parametrize(
    "tokens",
    [
        ["यह ", "फिल्म ", "बहुत ", "अच्छी ", "है", "।"],
        ["தமிழ் ", "می\u200cشود ", "\u05e9\u05b8\u05c1\u05dc"],
        ["ที่", "นี่", "ดี", "\U00020bb7", "\U00020bb7"],
        ["it", "'", "s ", "a_b1 ", "café", "!", "!"],
    ],
)
def test_marks_stay_with_their_letters(tokens):
    found = commonest_tokens(["".join(tokens)], 100, 100)[2:]
    assert set(found) == {token.strip() for token in tokens}


def test_a_whole_number_is_one_label_however_it_is_written(tmp_path):
    labels = ["0", "1", "0.0", "1.00", "10", "10.0", "1.1", "1.1", "1.10", "1.10"]
    (tmp_path / "t.csv").write_text("text,label\n" + "".join(f"a,{y}\n" for y in labels))
    split = load_split(Data(dataset="texts", path=tmp_path / "t.csv"))
    assert split.class_names == ("0", "1", "1.1", "1.10", "10")


CLEAN = "text,label\n" + '"Good, GOOD film",yes\nbad 映画,no\n' * 6


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\N{BOM}" + CLEAN.replace("\n", "\r\n"),
        "Reviews\n\nid;Label; Text\n" + "1;Yes ;Good, GOOD film;\n;;\n2;no;bad 映画\n" * 6,
        CLEAN.replace("GOOD ", "GOOD\n"),
    ],
)
def test_texts_become_token_ids(tmp_path, content):
    (tmp_path / "t.csv").write_text(content, "utf-8")
    split = load_split(Data(dataset="texts", path=tmp_path / "t.csv", length=5))
    read = {
        (" ".join(split.tokens[i] for i in ids), split.class_names[label])
        for ids, label in zip(*split.train, strict=True)
    }
    assert read == {("good , good film <padding>", "yes"), ("bad 映 画 <padding> <padding>", "no")}
    assert (len(split.train.labels), split.vocabulary) == (10, 8)


def test_the_vocabulary_knows_nothing_of_the_test_set(tmp_path):
    (tmp_path / "t.csv").write_text(
        "text,label\n" + "".join(f"a w{n},{n % 2}\n" for n in range(20))
    )
    split = load_split(Data(dataset="texts", path=tmp_path / "t.csv", length=2))
    assert [split.tokens[i] for i in split.test.inputs.ravel()] == ["a", "<unknown>"] * 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"review,label\na,b", "has no column text. The nearest is 'review'"),
        (b"text,label\na,b\nwell, no,b", "line 3: it has 3 cells"),
        (b'text,label\n"a\nb",c\n"open,b\nc,d', "line 4: .* double quote"),
        (b"text,label\na,\n", "line 2: the column label is empty"),
        (b"text,label\na,yes\nb,yes.\nc,yes", "line 3: no other row has the label 'yes.'"),
        (b"text,label\ncaf\xe9,b", "not UTF-8"),
    ],
)
def test_a_fault_in_a_csv_is_named(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_split(Data(dataset="texts", path=tmp_path / "t.csv"))
