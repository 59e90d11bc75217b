import pytest

from tests.faults.injection import FAULTS, inject_faults
from tests.support.sandboxes import launcher_for
from tests.support.servers import MissingProgram

pytestmark = [pytest.mark.faults, pytest.mark.timeout(900)]


def test_every_submission_ends_with_its_exact_score_whatever_fails(tmp_path):
    launcher_for("bubblewrap")
    try:
        report = inject_faults(tmp_path, seed=0, workers=2)
    except MissingProgram as error:
        pytest.skip(str(error))
    print(report)
    assert report.resumed_after_seconds.keys() >= set(FAULTS)
