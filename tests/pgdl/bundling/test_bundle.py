"""Bundling with the real pip, from wheels that the tests build."""

import io

import pytest

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.environment import Environment
from ingestion_program.contract.packing import Packing
from ingestion_program.contract.reading import read_upload
from ingestion_program.contract.submission import SubmissionFiles
from pgdl.bundling.pack import pack
from tests.support.site import MEASURE
from tests.support.wheels import use_only, write_wheel

# Neither this machine's Python nor its processor.
SITE = Environment(
    framework="tensorflow",
    python="3.9.2",
    platform="manylinux_2_28_riscv64",
    libraries={"numpy": "2.0+cpu", "odd": "no version"},
    modules=["numpy"],
)


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    (folder := tmp_path / "all wheels").mkdir()
    use_only(folder, monkeypatch)
    return folder


@pytest.fixture
def notes():
    return []


@pytest.fixture
def packed(tmp_path, wheels, notes):
    def packed(code, requirements):
        files = {
            "complexity.py": MEASURE + code.encode(),
            "requirements.txt": requirements.encode(),
        }
        SubmissionFiles(files).write_to(tmp_path / "mine")
        return pack(tmp_path / "mine", Packing(), lambda _: SITE, notes.append)

    return packed


def versions(submission):
    return {name.partition(".dist-info")[0] for name in submission.bundled_files if "META" in name}


@pytest.mark.slow
def test_what_is_imported_is_bundled_with_its_dependencies_for_the_sites_platform(
    packed, wheels, notes, tmp_path
):
    requires = ["numpy>=2", "fast", "old; python_version < '3.10'", "new; python_version > '3.10'"]
    files = {"lab/__init__.py": "", "lab/.data/table": "1", "lab-1.0.data/scripts/lab": ""}
    write_wheel(wheels, "lab", "1.0", files, [*requires, "big; extra == 'all'"])
    write_wheel(wheels, "lab", "2.0", requires=["numpy<2"])
    for version, platform in (
        ("1.0", "2_17_riscv64"),
        ("2.0", "2_34_riscv64"),
        ("3.0", "2_5_x86_64"),
    ):
        write_wheel(wheels, "fast", version, tag=f"cp39-cp39-manylinux_{platform}")
    for name, version in ("old", "1.0"), ("old", "2.0"), ("new", "1.0"), ("numpy", "1.0"):
        write_wheel(wheels, name, version)

    submission = packed("import lab, numpy", "lab\nnumpy==1.0\nold==1.0\njupyter==9\n-e .")
    assert versions(submission) == {"lab-1.0", "fast-1.0", "old-1.0"}
    assert not any("scripts" in name for name in submission.files)
    assert "Not bundling jupyter" in notes[-1]

    # Its zip is sent as it is, with no pip, unless the site cannot load it.
    (archive := tmp_path / "mine.zip").write_bytes(submission.to_zip())
    notes.clear()
    assert pack(archive, Packing(), lambda _: SITE, notes.append) == submission
    assert notes == []
    newer = SITE.model_copy(update={"platform": "manylinux_2_36_x86_64"})
    assert "fast-3.0" in versions(pack(archive, Packing(), lambda _: newer, notes.append))


def test_a_package_is_found_whatever_its_name_and_a_wheel_in_the_folder_too(
    packed, wheels, tmp_path
):
    write_wheel(wheels, "some-tools", files={"some_tools-1.0.data/purelib/norms.py": ""})
    write_wheel(tmp_path / "mine/dist", "lab")
    submission = packed("import norms, lab", "some-tools\n./dist/lab-1.0-py3-none-any.whl")
    assert {"norms.py", "lab.py"} <= submission.bundled_files.keys()


def test_an_entry_that_needs_nothing_from_its_requirements_is_sent_unchanged(packed, notes):
    requirements = "tensorflow-gpu==2.2\nPython 3.6\nnumpy==1.0\nplots"
    assert not packed("import numpy", requirements).bundled_files
    assert not any("Downloading" in note for note in notes)
    assert not packed("def show():\n    import plots", requirements).bundled_files
    assert "Leaving out plots" in "".join(notes)


def test_an_import_that_no_line_explains_is_warned_of_with_the_unread_lines(packed, notes):
    assert not packed("import lab", "lab 0.7.7").bundled_files
    assert "imports lab, which the site does not have" in notes[0]
    assert "'lab 0.7.7' in requirements.txt" in notes[0]


@pytest.mark.parametrize(
    ("wheel", "line", "message"),
    [
        ({"requires": ["numpy<2"]}, "lab", r"(?s)Python 3\.9\.2 .* depends on numpy<2"),
        ({"requires": ["torch>=2"]}, "lab", 'FRAMEWORK = "torch"'),
        ({"files": {f"lab/{n}.py": "" for n in range(2000)}}, "lab", r"lab \(.*limit is 2,000"),
        ({}, "lab @ git+https://example.org/lab", "only wheels"),
    ],
    ids=["conflict", "other framework", "too many files", "source"],
)
def test_what_cannot_be_bundled_is_refused_with_the_cause(packed, wheels, wheel, line, message):
    write_wheel(wheels, "lab", **wheel)
    with pytest.raises(SubmissionError, match=message):
        packed("import lab", line)


def test_a_bundled_file_cannot_replace_one_of_the_submissions():
    files = {"complexity.py": MEASURE, "pgdl-packages/complexity.py/x": b""}
    with pytest.raises(SubmissionError, match="both of its own and in a bundled package"):
        read_upload(io.BytesIO(SubmissionFiles(files).to_zip()), "a.zip")
