from concurrent.futures import ThreadPoolExecutor

import pytest

from ogive.probability.worker import OutOfTime, within


def test_the_time_limit_ends_work_that_holds_the_interpreter_from_any_thread():
    with ThreadPoolExecutor(1) as pool, pytest.raises(OutOfTime):
        pool.submit(within, 0.05, "math", "factorial", 10**8).result()
    assert within(5, "math", "factorial", 5) == 120
