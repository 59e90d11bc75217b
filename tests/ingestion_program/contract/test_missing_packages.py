"""Reading requirements.txt, and the one case in which an upload is refused for it."""

import pytest

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.environment import Environment, modules_in
from ingestion_program.contract.missing_packages import require_bundled
from ingestion_program.contract.requirements import read_requirements
from ingestion_program.contract.standard_environment import standard_environment
from ingestion_program.contract.submission import SubmissionFiles
from tasks_data.runtime.frameworks import Framework

SITE = Environment(
    framework="torch",
    python="3.12.1",
    platform="manylinux_2_36_x86_64",
    libraries={"numpy": "2.0", "protobuf": "6.0"},
    modules=["google.protobuf", "numpy"],
)
PLAIN = "Weight_Watcher==0.7.7\nnumpy==1.18\n"
ENTRY = "def complexity(model, dataset):\n    "


def read(content, **others):
    return read_requirements({"requirements.txt": content, **others}, SITE)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.replace("\n", "\r").encode("utf-16-be"),
        PLAIN.encode("utf-8-sig"),
        f"# für später \\\n\n  {PLAIN}".replace("7\n", "7\t# é\n").encode("cp1252"),
        PLAIN.replace("\n", " \\\r\n    --hash=sha256:ab \\\r\n  --hash=sha256:cd\r\n").encode(),
        f"{PLAIN}pywin32; os_name == 'nt'\ntomli; python_version < '3.12'".encode(),
        PLAIN.replace("==", "\N{NO-BREAK SPACE}== ").encode(),
        b"-r ./more/base.txt\n-r requirements.txt",
    ],
    ids=["plain", "powershell", "cr", "bom", "comments", "hashes", "markers", "spaces", "included"],
)
def test_requirements_as_people_save_them_are_the_plain_ones(content):
    found = read(content, **{"more/base.txt": PLAIN.encode()})
    pins = {name: str(each.specifier) for name, [each] in found.listed.items()}
    assert (pins, found.unread) == ({"weight-watcher": "==0.7.7", "numpy": "==1.18"}, [])


def test_files_urls_and_options_are_read_and_other_lines_are_noted():
    lines = [
        "-f wheels",
        r".\dist\my_lab-1.0-py3-none-any.whl",
        "-e git+https://example.org/x.git@abc#egg=other",
        "numpy=1.18=py37_0",
        "x; python_version ~= 'a'",
    ]
    found = read("\n".join(lines).encode())
    assert (list(found.listed), found.options) == (["my-lab", "other"], ["-f wheels"])
    assert found.unread[0] == "'numpy=1.18=py37_0' in requirements.txt"
    assert read(b"a\n" * 10_000).unread == ["requirements.txt, which is too long"]


def check(code, requirements="lab\nnumpy==1.0\nunused", **others):
    files = {"complexity.py": code, "requirements.txt": requirements, **others}
    require_bundled(SubmissionFiles({name: text.encode() for name, text in files.items()}), SITE)


@pytest.mark.parametrize(
    ("code", "others"),
    [
        ("import numpy, lab.norms", {}),
        (ENTRY + "from lab import norm", {}),
        (ENTRY + "importlib.import_module('lab')", {}),
        ("from mine import f as g\n" + ENTRY + "g()", {"mine.py": "def f():\n    import lab"}),
        ("try:\n    import lab\nexcept KeyError:\n    pass", {}),
        ("from measures import lab", {"measures/lab.py": "import lab"}),
    ],
)
def test_a_listed_package_that_is_imported_and_missing_is_refused(code, others):
    with pytest.raises(SubmissionError, match=r"imports lab from .* pgdl pack FOLDER"):
        check(code, **others)


@pytest.mark.parametrize(
    ("package", "module"),
    [("scikit-image", "skimage"), ("PyYAML", "yaml"), ("google-auth", "google.auth")],
)
def test_a_package_is_known_by_a_module_with_another_name(package, module):
    with pytest.raises(SubmissionError, match=package.lower()):
        check(f"import {module}", package)


@pytest.mark.parametrize(
    ("code", "others"),
    [
        ("import numpy, unlisted", {}),
        ("import dataclasses", {"requirements": "dataclasses"}),
        ("import numpy", {"requirements": "\0\1 Python 3.6 and ((( TF 2.2"}),
        ("try:\n    import lab\nexcept ImportError:\n    lab = None", {}),
        ("with suppress(ImportError):\n    import lab", {}),
        ("def plot():\n    import lab\nif __name__ == '__main__':\n    plot()", {}),
        ("import numpy", {"train.py": "import lab"}),
        ("import lab", {"lab/__init__.py": ""}),
        ("sys.path.append('vendor')\nimport lab", {"vendor/lab.py": ""}),
        ("import lab", {"pgdl-packages/lab/__init__.py": ""}),
    ],
)
def test_nothing_else_is_refused(code, others):
    assert check(code, **others) is None


def test_a_bundled_package_does_not_choose_the_framework():
    files = {"complexity.py": b"import torch, lab", "pgdl-packages/lab.py": b"import keras"}
    assert SubmissionFiles(files).framework is Framework.TORCH


def test_modules_are_told_from_a_packages_files():
    paths = "a/__init__.py a/b.py c.py d.abi3.so e/f/g.py e/h.py a.libs/x.so ../../bin/y.py z.txt"
    assert modules_in(paths.split()) == {"a", "c", "d", "e.f", "e.h"}


def test_the_standard_environment_has_the_libraries_dependencies_and_not_the_sites():
    modules = set(standard_environment(Framework.TENSORFLOW).modules)
    assert {"sklearn", "joblib", "keras"} <= modules
    assert not {"flask", "pytest", "torch"} & modules
