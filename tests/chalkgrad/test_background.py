import operator

import pytest

from chalkgrad.background import in_background


def test_progress_comes_back_from_the_second_process():
    seen = []
    with in_background(operator.methodcaller("__call__", 0.5), seen.append) as job:
        job.result()
    assert seen == [0.5]


def test_an_error_there_is_raised_here():
    with in_background(float, print) as job, pytest.raises(TypeError, match="float"):
        job.result()
