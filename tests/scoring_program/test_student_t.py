import math

import pytest
from scipy.special import stdtrit

from scoring_program.student_t import critical_t


def test_it_agrees_with_scipy():
    for degrees in (*range(1, 100), 1000, 10**4, 10**5, 10**6):
        assert critical_t(degrees) == pytest.approx(stdtrit(degrees, 0.975), rel=1e-8)
    assert math.isnan(critical_t(0))
