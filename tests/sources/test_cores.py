import multiprocessing
import os
import signal
import sys
from contextlib import closing

import pytest

from kubectl_olm.cores import on_all_cores
from tests.support.testbed.api import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it takes one core")


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(2))


def test_the_work_is_done_elsewhere_and_comes_in_order():
    numbers, processes = zip(*on_all_cores(lambda number: (number, os.getpid()), range(50)), strict=True)
    assert numbers == tuple(range(50))
    assert os.getpid() not in processes


def test_the_work_of_a_killed_worker_is_done_here():
    here = os.getpid()

    def fatal(number):
        if number == 7 and os.getpid() != here:
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    assert list(on_all_cores(fatal, range(50))) == list(range(50))


def test_an_error_is_raised_here_and_leaves_no_worker():
    with pytest.raises(ZeroDivisionError):
        list(on_all_cores(lambda number: 1 / (number - 7), range(50)))
    assert eventually(lambda: not multiprocessing.active_children())


def test_one_core_goes_through_a_list_while_the_other_is_at_a_large_item(tmp_path):
    def work(number):
        (tmp_path / str(number)).touch()
        return number or eventually((tmp_path / "49").exists, "the last item")

    assert list(on_all_cores(work, range(50))) == [True, *range(1, 50)]


def test_a_stream_is_not_taken_whole():
    stream = iter(range(500))
    with closing(on_all_cores(str, stream)) as results:
        assert next(results) == "0"
        assert next(stream) < 50
