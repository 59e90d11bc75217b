"""Whatever is uploaded is either refused with our error, or can be stored and unpacked."""

import io

import pytest

from ingestion_program.contract.reading import read_upload
from ingestion_program.contract.submission import SubmissionFiles
from tests.fuzz.mutations import damaged, fuzz, mutated_zip

CODE = b'''# coding: utf-8
import numpy as np

def complexity(model, dataset):
    """The norm."""
    return sum([np.sum(w**2) for w in model.get_weights()]) + len(f"{model!r:>9} \\N{DEGREE SIGN}")
'''
PYTHON = [b"(" * 300, b"-" * 9000, b"9" * 5000, b"+1" * 3000, b".a" * 3000, b"lambda:" * 500]
PYTHON += [b"\t", b"\f", b"\xe9", b"\xed\xa0\x80", b"\\ud800", b"{", b" yield ", b" await ", b":="]
CODINGS = "utf-8 latin-1 utf-16 utf-7 hex rot13 zlib idna punycode unicode_escape undefined nothing"


def upload(data, filename, folder):
    submission = read_upload(io.BytesIO(data), filename)
    assert SubmissionFiles.from_zip(io.BytesIO(submission.to_zip())) == submission
    submission.write_to(folder)
    assert all((folder / name).resolve().is_relative_to(folder) for name in submission.files)
    return submission


def a_zip(rng, folder):
    data = mutated_zip({"mine/complexity.py": CODE, "mine/data/prior.txt": b"1"}, rng)
    assert upload(data, "mine.zip", folder).files["complexity.py"] == CODE


def a_source_file(rng, folder):
    source = CODE.replace(b"utf-8", rng.choice(["utf-8"] * 24 + CODINGS.split()).encode())
    upload(damaged(source, rng, PYTHON), "mine.py", folder)


@pytest.mark.parametrize("attempt", [a_zip, a_source_file])
def test_only_our_errors_come_out(attempt, tmp_path):
    fuzz(attempt, 400, tmp_path)
