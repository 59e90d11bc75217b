"""What an outcome says about its cause does not depend on the text that a submission wrote."""

import pytest

from ingestion_program.contract.limits import MB, Limits
from ingestion_program.contract.verdicts import Verdict
from tests.support.bench import open_bench

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with open_bench(tmp_path_factory.mktemp("bench"), "tensorflow") as bench:
        yield bench


def test_a_memory_error_is_not_reported_as_passing_the_limit(bench):
    # Its cause has no frames, so the error's text does not begin with a traceback.
    outcome = bench.run("raise MemoryError from ValueError('too large')")
    assert outcome.verdict is Verdict.MEMORY_LIMIT
    assert "The limit is" not in outcome.error
    assert outcome.peak_memory_bytes < Limits.memory_mb * MB


@pytest.mark.parametrize(
    ("code", "is_cuda_error"),
    [
        ("raise RuntimeError('CUDA error: unspecified launch failure')", True),
        ("raise ValueError from RuntimeError('CUBLAS_STATUS_EXECUTION_FAILED')", True),
        ("def avoid_cuda_error(): 1 / 0\navoid_cuda_error()", False),
    ],
)
def test_a_cuda_error_is_told_by_the_exception_and_not_by_the_source(bench, code, is_cuda_error):
    outcome = bench.run(code)
    assert (outcome.verdict, outcome.is_cuda_error) == (Verdict.EXCEPTION, is_cuda_error)
