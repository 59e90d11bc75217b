import shutil

import pytest

from ingestion_program.contract.packing import Packing
from ingestion_program.contract.reading import read_submission

KEPT = {"complexity.py", "data/prior.yaml", "env/__init__.py", "vendor/wandb/__init__.py"}
LEFT_OUT = {
    ".env": "hidden",
    "data/.aws/": "hidden",
    "py311/": "a virtual environment",
    "conda/": "a virtual environment",
    "wandb/": "a tracker's folder",
    "runs/events.out.tfevents.1": "a tracker's log",
}
OTHERS = (
    *(".env", "data/.aws/credentials", "py311/pyvenv.cfg", "py311/lib/complexity.py"),
    *("conda/conda-meta/history", "runs/events.out.tfevents.1"),
    *("wandb/config.yaml", "wandb/run.log", "wandb/.key"),
)


@pytest.fixture(params=["folder", "zip"])
def source(request, tmp_path):
    for name in (*KEPT, *OTHERS):
        (tmp_path / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mine" / name).write_text("def complexity(model, dataset): ...")
    if request.param == "zip":
        return tmp_path / shutil.make_archive(tmp_path / "mine", "zip", tmp_path / "mine")
    (tmp_path / "mine/py311/lib64").symlink_to("lib")
    return tmp_path / "mine"


def test_secrets_environments_and_logs_stay_behind_and_are_named(source):
    packing = Packing()
    assert read_submission(source, packing).files.keys() == KEPT
    assert packing.left_out == LEFT_OUT


@pytest.mark.parametrize(
    ("include", "added"),
    [
        ("./.env", {".env"}),
        ("wandb/", {"wandb/config.yaml", "wandb/run.log"}),
        ("wandb/*.yaml", {"wandb/config.yaml"}),
        ("*.yaml", set()),
        (".aws", {"data/.aws/credentials"}),
    ],
)
def test_include_adds_what_it_names(source, include, added):
    assert read_submission(source, Packing([include])).files.keys() == KEPT | added
