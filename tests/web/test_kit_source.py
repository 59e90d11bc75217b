import io
import subprocess
import sys
from zipfile import ZipFile

import pytest

from competition.tasks import kit


def test_the_data_tab_offers_the_kit_without_the_site_or_hidden_tasks_recipes(visitor, site):
    site.organize()
    page = visitor.client.get("/competitions/pgdl/data").text
    assert "pip install http://localhost/pgdl-kit.zip" in page
    names = ZipFile(io.BytesIO(visitor.client.get("/pgdl-kit.zip").data)).namelist()
    assert {"pyproject.toml", "pgdl/cli.py"} <= set(names)
    code = {name.partition("/")[0] for name in names if name.endswith(".py")}
    assert code.isdisjoint({"competition", "web", "worker"})
    assert {name.split("/")[2] for name in names if "/recipes/" in name} == {"public"}


@pytest.mark.parametrize("recipe", ["cifar10_vgg", "suite"])
def test_the_sites_copy_says_why_it_lacks_a_shipped_recipe(recipe, tmp_path):
    ZipFile(io.BytesIO(b"".join(kit.kit_source().chunks))).extractall(tmp_path)
    command = [sys.executable, "-m", "pgdl", "task", "build", recipe, "--out", "tasks", "--dry-run"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "This pgdl came from a site" in result.stderr


def test_what_an_operator_keeps_in_a_checkout_is_not_served(tmp_path, monkeypatch):
    for name in (
        "__init__.py",
        "secret.yaml",
        "hidden/model_configs.json",
        "hidden/code/__init__.py",
    ):
        (path := tmp_path / "starting_kit" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    monkeypatch.setattr(kit, "_ROOT", tmp_path)
    assert [name for name, _ in kit._files_at("starting_kit")] == ["starting_kit/__init__.py"]
