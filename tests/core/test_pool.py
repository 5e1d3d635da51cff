import _thread
import io
import sys
import threading
import time

import pytest

from ogive.core import pool, progress


def test_outcomes_keep_their_order_and_nested_work_stays_on_its_thread():
    def outer(k):
        assert set(pool.run(lambda _: threading.get_ident(), range(3))) == {threading.get_ident()}
        return k * k

    with pool.using(3):
        assert pool.run(outer, range(20)) == [k * k for k in range(20)]


def test_the_first_items_error_is_the_one_raised():
    def fail(k):
        time.sleep(0.05 * (k == 0))
        raise ValueError(k)

    with pool.using(2), pytest.raises(ValueError, match="0"):
        pool.run(fail, range(5))


def test_ctrl_c_stops_the_workers_and_starts_no_more():
    started = []

    def endless(k):
        started.append(k)
        if k == 1:
            time.sleep(0.05)
            _thread.interrupt_main()
        while True:
            pool.checkpoint()
            time.sleep(0.005)

    with pool.using(2), pytest.raises(KeyboardInterrupt):
        pool.run(endless, range(50))
    assert len(started) < 10
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("ogive")]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_to_a_terminal(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "PATIENCE", 0.0)
    monkeypatch.setenv("TERM", "xterm")
    with pool.using(1):
        pool.run(abs, range(3), "Counting")
    assert ("Counting" in screen.getvalue()) == is_terminal
