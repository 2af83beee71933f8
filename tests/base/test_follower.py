import threading

import pytest

from unmingle.base.follower import follower


@pytest.fixture(params=["1", "2"])
def threads(request, monkeypatch):
    monkeypatch.setenv("UNMINGLE_THREADS", request.param)


def test_tasks_run_in_order_and_no_more_than_so_many_wait(threads):
    done = []
    with follower(most_pending=2) as follow:
        for number in range(50):
            follow(lambda number=number: done.append(number))
            assert len(done) >= number - 1
    assert done == list(range(50))


@pytest.mark.parametrize("later", [0, 5])
def test_a_tasks_error_reaches_the_caller(threads, later):
    def run():
        with follower(most_pending=2) as follow:
            follow(lambda: 1 / 0)
            for _ in range(later):
                follow(list)

    with pytest.raises(ZeroDivisionError):
        run()


def test_a_canceled_caller_waits_for_the_task_that_runs(monkeypatch):
    monkeypatch.setenv("UNMINGLE_THREADS", "2")
    begun, ended = threading.Event(), threading.Event()

    def task():
        begun.set()
        threading.Timer(0.05, ended.set).start()
        ended.wait()

    def run():
        with follower(most_pending=2) as follow:
            follow(task)
            begun.wait()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run()
    assert ended.is_set()
