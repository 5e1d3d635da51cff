"""Fit a Parquet table several times the workers' memory: `python -m benchmarks.cluster [ROWS] [LIMIT_MB]`.

It reports each call's time, how far its answer is from an independent one, and the workers' peak memory.
"""

import logging
import os
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

import ogive as og

ROWS, LIMIT_MB, WORKERS, COLUMNS, ROWS_A_FILE = 27_000_000, 800, 2, 20, 200_000
NAMES = [f"x{j}" for j in range(COLUMNS)]


def write(folder: Path, rows: int) -> int:
    """Three clusters of rows, and a level that only the last file has. Returns the numbers' size in memory."""
    files, slopes = -(-rows // ROWS_A_FILE), np.linspace(-1, 1, COLUMNS)
    for k in range(files):
        random = np.random.default_rng(k)
        x = random.normal(size=(ROWS_A_FILE, COLUMNS))
        x[:, :4] += 6 * random.integers(-1, 2, (ROWS_A_FILE, 1))
        frame = pd.DataFrame(x, columns=NAMES)
        frame["y"] = x @ slopes + random.normal(size=ROWS_A_FILE)
        frame["event"] = random.random(ROWS_A_FILE) < special.expit(x @ slopes / 10)
        frame["shop"] = random.choice(["a", "b", "c"] if k == files - 1 else ["a", "b"], ROWS_A_FILE)
        frame.to_parquet(folder / f"part.{k}.parquet", compression=None, use_dictionary=["shop"])
    return files * int(frame.memory_usage(deep=True).sum())


def files_in(folder: Path) -> Iterator[tuple[np.ndarray, pd.DataFrame]]:
    """Each file's design matrix and rows, by pandas and NumPy alone."""
    for path in folder.glob("*.parquet"):
        frame = pd.read_parquet(path)
        yield np.column_stack([np.ones(len(frame)), frame[NAMES], frame.shop == "b", frame.shop == "c"]), frame


def disagreements(folder: Path, fits: dict) -> dict[str, str]:
    """One more reading of the files, with the textbook's formulas."""
    width, centres = COLUMNS + 3, fits["kmeans"].centers.to_numpy()
    gram, information, pull, score = (
        np.zeros((width, width)),
        np.zeros((width, width)),
        np.zeros(width),
        np.zeros(width),
    )
    figures, below, sums, sizes = fits["describe"].table(), 0, np.zeros(centres.shape), np.zeros(len(centres))
    sds = figures.loc[NAMES, "sd"].to_numpy()
    for x, frame in files_in(folder):
        p, points = special.expit(x @ fits["logistic"].coef.to_numpy()), x[:, 1:-2]
        gram, pull = gram + x.T @ x, pull + x.T @ frame.y.to_numpy()
        information, score = information + (x.T * p * (1 - p)) @ x, score + x.T @ (frame.event.to_numpy() - p)
        below += int((frame.y < figures.loc["y", "median"]).sum())
        members = np.eye(len(centres))[np.argmin([(((points - c) / sds) ** 2).sum(axis=1) for c in centres], axis=0)]
        sums, sizes = sums + members.T @ points, sizes + members.sum(axis=0)
    n, means = gram[0, 0], gram[0, 1:] / gram[0, 0]
    covariance = gram[1:, 1:] / n - np.outer(means, means)
    spreads, lasso = np.sqrt(covariance.diagonal()), fits["lasso"].coef.to_numpy()
    slopes = (pull - gram @ lasso)[1:] / n / spreads / fits["lasso"].penalty
    breach = np.where(lasso[1:] == 0, np.maximum(np.abs(slopes) - 1, 0), np.abs(slopes - np.sign(lasso[1:])))
    variances = np.linalg.eigvalsh((covariance / np.outer(spreads, spreads))[:COLUMNS, :COLUMNS])[::-1]
    return {
        "describe": f"{below - n // 2:.0f} rows too many below the median",
        "lm": f"{np.abs(fits['lm'].coef - np.linalg.solve(gram, pull)).max():.0e} from the normal equations",
        "logistic": f"{np.abs(np.linalg.solve(information, score)).max():.0e} left for a Newton step",
        "lasso": f"{breach.max():.0e} of the penalty from optimal",
        "pca": f"{np.abs(fits['pca'].variances - variances).max():.0e} from the eigenvalues",
        "kmeans": f"{np.abs(sums / sizes[:, None] - centres).max():.0e} from the nearest rows' means",
    }


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main(rows: int = ROWS, limit_mb: int = LIMIT_MB) -> None:
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    right = " + ".join([*NAMES, "shop"])
    calls = {
        "lm": lambda data: og.lm(f"y ~ {right}", data),
        "logistic": lambda data: og.logistic(f"event ~ {right}", data),
        "lasso": lambda data: og.lasso(f"y ~ {right}", data),
        "pca": lambda data: og.pca(data, columns=NAMES),
        "describe": og.describe,
        "kmeans": lambda data: og.kmeans(data, 3, columns=NAMES),
    }
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    options |= {"threads_per_worker": 1, "memory_limit": limit_mb * 10**6, "silence_logs": logging.ERROR}
    with (
        tempfile.TemporaryDirectory() as name,
        LocalCluster(n_workers=WORKERS, **options) as cluster,
        Client(cluster) as client,
    ):
        size, fits = write(Path(name), rows), {}
        data, began = dd.read_parquet(name), client.run(os.getpid)
        times = size / 1e6 / limit_mb / WORKERS
        print(f"{len(data):,} rows, {size / 1e9:.1f} GB: {times:.1f}x the limits of {WORKERS} workers", flush=True)
        for call, fit in calls.items():
            start = time.perf_counter()
            fits[call] = fit(data)
            seconds, peak = time.perf_counter() - start, max(client.run(peak_bytes).values())
            print(f"  {call:<10}{seconds:>8.1f} s   a worker's peak so far {peak / 1e6:,.0f} MB", flush=True)
        peak, caller, restarted = max(client.run(peak_bytes).values()), peak_bytes(), client.run(os.getpid) != began
        for call, gap in disagreements(Path(name), fits).items():
            print(f"  {call:<10}{gap}")
    print(f"  a worker's peak memory {peak / 1e6:,.0f} MB of {limit_mb:,}; the caller's {caller / 1e6:,.0f} MB")
    print("  A WORKER WAS RESTARTED, so its peak is not known" if restarted else "  no worker was restarted")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
