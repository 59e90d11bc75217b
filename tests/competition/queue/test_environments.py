import pytest

from competition.queue.environments import environment_of
from competition.queue.heartbeats import record_heartbeat
from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.environment import Environment
from ingestion_program.contract.submission import SubmissionFiles
from tasks_data.runtime.frameworks import Framework
from tests.support.site import MEASURE, slots_of


def report(site, worker, *names, python="3.11.9", platform="manylinux_2_36_x86_64"):
    libraries = dict.fromkeys(names, "1.0")
    environment = Environment(
        framework="tensorflow", python=python, platform=platform, libraries=libraries, modules=names
    )
    record_heartbeat(site.platform, worker, "docker", slots_of(), environments=[environment])
    return site.read(environment_of, Framework.TENSORFLOW)


def test_a_site_has_what_all_its_workers_have(site):
    assert "scipy" in site.read(environment_of, Framework.TENSORFLOW).libraries
    report(site, "one", "a", "b")
    both = report(site, "two", "b", "c", python="3.11.10", platform="manylinux_2_5_x86_64")
    assert (both.libraries, both.modules) == ({"b": "1.0"}, ["b"])
    assert (both.python, both.platform) == ("3.11.9", "manylinux_2_5_x86_64")
    assert report(site, "two", "b", python="3.12.0").platform == "any"


def test_an_upload_is_refused_at_no_cost_until_the_workers_have_its_package(site):
    site.organize(empty=True, max_submissions=1)
    files = {"complexity.py": b"import lab\n" + MEASURE, "requirements.txt": b"lab==7"}
    user, content = site.member("A"), SubmissionFiles(files).to_zip()
    with pytest.raises(SubmissionError, match="pgdl pack FOLDER"):
        site.upload(user, content=content, filename="mine.zip")
    report(site, "one", "lab")
    assert site.upload(user, content=content, filename="mine.zip") == 1
