import io
from zipfile import ZipFile


def test_the_data_tab_offers_the_kit_without_the_site_or_hidden_tasks_recipes(visitor, site):
    site.organize()
    page = visitor.client.get("/competitions/pgdl/data").text
    assert "pip install http://localhost/pgdl-kit.zip" in page
    names = ZipFile(io.BytesIO(visitor.client.get("/pgdl-kit.zip").data)).namelist()
    assert {"pyproject.toml", "pgdl/cli.py"} <= set(names)
    code = {name.partition("/")[0] for name in names if name.endswith(".py")}
    assert code.isdisjoint({"competition", "web", "worker"})
    assert {name.split("/")[2] for name in names if "/recipes/" in name} == {"public"}
