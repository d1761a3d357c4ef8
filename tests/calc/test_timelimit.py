import contextlib

from calc.timelimit import within


def forever():
    while True:
        with contextlib.suppress(Exception):
            sum(range(100))


def test_finished_work_gives_its_result():
    assert within(60, lambda: 42) == 42


def test_endless_work_is_stopped():
    assert within(0.02, forever) is None


def test_nested_limits_each_stop_their_own_work():
    assert within(60, lambda: [within(0.02, forever)]) == [None]
    assert within(0.02, lambda: [within(60, forever)]) is None
