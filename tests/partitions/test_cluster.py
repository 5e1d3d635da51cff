"""A real cluster of two worker processes, on loopback, and the other kinds of executor."""

import logging
import os
import subprocess
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pickle import dumps

import dask.dataframe as dd
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import ogive as og
from ogive.core import errands


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    options |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    options |= {"local_directory": str(tmp_path_factory.mktemp("workers"))}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture(scope="module")
def stored(table, tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("parquet")
    for k, start in enumerate(range(0, len(table), 750)):
        table.iloc[start : start + 750].to_parquet(folder / f"part.{k}.parquet", index=False)
    return dd.read_parquet(folder)


@pytest.mark.parametrize(
    "call",
    [
        partial(og.describe, by="shop"),
        partial(og.lm, "y ~ poly(x, 2) + ns(z, 3) + shop", weights="w", robust="HC3"),
        partial(og.logistic, "bought ~ z + shop"),
        partial(og.stepwise, "y ~ x + z + w + k"),
        partial(og.lasso, "y ~ x + z + shop"),
        partial(og.pca, columns=["x", "y", "z"]),
        partial(og.kmeans, k=2, columns=["y", "z"]),
    ],
    ids=lambda call: call.func.__name__,
)
def test_worker_processes_give_the_in_memory_answer(table, stored, call):
    found, expected = call(stored), call(table)
    pd.testing.assert_frame_equal(found.table(), expected.table(), rtol=1e-6, atol=1e-9)
    assert [check.name for check in found.checks] == [check.name for check in expected.checks]


def test_predictions_are_made_and_written_by_the_workers(table, stored, tmp_path):
    model = og.logistic("bought ~ z + shop", stored)
    model.predict_proba(stored).to_parquet(tmp_path, write_index=False)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path), model.predict_proba(table))


def test_a_workers_refusal_reaches_the_user_with_its_row(table, stored):
    first = table.index[(table.unit == 80) & (table.visits == 0)][0] + 1
    with pytest.raises(og.DataError, match=f"in row {first:,}"):
        og.glm("I(visits - (unit >= 80 & unit < 81)) ~ x", stored, family="poisson")


def spread_calls(table):
    data = table[["y", "x", "z", "shop"]].head(300)
    model, other = og.lm("y ~ x + z", data), og.lm("y ~ z", data.dropna(subset="z"))
    tune = partial(og.tune, og.lm, "y ~ x + z", data, space={"weights": [None, "z", "z^2", "nope"]}, folds=3)
    return {
        "analyze": lambda **on: og.analyze(data, "y", models=["lm"], **on).leaderboard.drop(
            columns="seconds", errors="ignore"
        ),
        "compare": lambda **on: og.compare([model, other], data=data.dropna(), **on).table(),
        "cross_validate": lambda **on: og.cross_validate(model, **on).table(),
        "bootstrap": lambda **on: og.bootstrap(model, resamples=60, **on).table(),
        **{
            f"tune by {way}": partial(lambda way, **on: tune(method=way, **on).trials, way)
            for way in ("bayes", "random", "grid")
        },
    }


@pytest.mark.parametrize("kind", ["dask", "threads", "processes"])
def test_an_executor_changes_no_result(table, client, kind):
    with ProcessPoolExecutor(1, get_context("spawn")) if kind == "processes" else ThreadPoolExecutor(2) as executor:
        for name, call in spread_calls(table).items():
            found = call(executor=client if kind == "dask" else executor)
            pd.testing.assert_frame_equal(found, call(), check_exact=True, obj=name)


class Weighing(Executor):
    """One worker, and the size of each task as it would be sent."""

    _max_workers = 1

    def __init__(self, replaced_at=None):
        self.sizes, self.replaced_at = [], replaced_at

    def submit(self, task):
        if len(self.sizes) == self.replaced_at:
            errands._kept.clear()
        self.sizes.append(len(dumps(task)))
        future = Future()
        future.set_result(task())
        return future


def test_the_table_is_not_sent_with_every_task(table, client, monkeypatch):
    model, executor, sizes, submit = og.lm("y ~ x + z", table), Weighing(), [], client.submit
    monkeypatch.setattr(
        client, "submit", lambda task, *rest, **key: sizes.append(len(dumps(task))) or submit(task, *rest, **key)
    )
    for on in (executor, client):
        og.cross_validate(model, folds=8, executor=on)
    for sent in (executor.sizes, sizes):
        assert len(sent) >= 8
        assert sum(size > table.y.nbytes for size in sent) == 1


def test_a_fresh_worker_is_sent_the_table_when_it_asks(table):
    model = og.lm("y ~ x + z", table)
    found = og.cross_validate(model, executor=Weighing(replaced_at=2))
    pd.testing.assert_frame_equal(found.table(), og.cross_validate(model).table(), check_exact=True)


def test_an_executor_that_fails_is_named_as_the_cause(table):
    with ThreadPoolExecutor(1) as executor:
        pass
    with pytest.raises(og.ModelError, match="The executor could not run the work"):
        og.tune(og.lm, "y ~ x", table, space={"weights": [None, "w"]}, executor=executor)


def test_a_worker_lost_in_mid_fit_changes_nothing(table, stored, client, tmp_path):
    log, expected = tmp_path / "reads", og.lasso("y ~ x + z + shop", stored)

    def read(rows, partition_info):
        """The fifth pass is the fit itself, by when the workers also hold the fold labels."""
        if partition_info["number"] == 2:
            with log.open("a") as file:
                file.write(f"{os.getpid()}\n")
            if len(log.read_text().split()) == 5:
                os._exit(1)
        return rows

    found = og.lasso("y ~ x + z + shop", stored.map_partitions(read, meta=stored))
    readers = list(map(int, log.read_text().split()))
    assert len(readers) == 6
    assert readers[4] not in client.run(os.getpid).values()
    pd.testing.assert_frame_equal(found.cv, expected.cv, check_exact=True)
    pd.testing.assert_frame_equal(found.path, expected.path, check_exact=True)


def test_rows_in_memory_never_import_dask():
    code = (
        "import sys, numpy, ogive as og; x = numpy.random.rand(50, 3); og.lm('x1 ~ x3', x).predict(x); og.describe(x)"
    )
    subprocess.run([sys.executable, "-c", f"{code}; og.pca(x); assert 'dask' not in sys.modules"], check=True)
