"""`og.impute`: from a table to the method that fills it."""

from __future__ import annotations

from collections.abc import Iterable

from ogive.core import pool
from ogive.core.errors import ModelError, require_choice, require_count
from ogive.data.table import Data, Table
from ogive.models.spec import tuning_values
from ogive.unsupervised.impute import contest
from ogive.unsupervised.impute.cells import Cells, names_of, select
from ogive.unsupervised.impute.contest import Entry
from ogive.unsupervised.impute.fillers import Filler, normal_width
from ogive.unsupervised.impute.limits import Limits
from ogive.unsupervised.impute.result import Imputer, labels_of
from ogive.unsupervised.impute.state import METHODS, Gaps, Options, State
from ogive.unsupervised.selection import Selection, column_names
from ogive.unsupervised.tables import table_from

_USUAL_KS, _MOST_K = (1, 3, 5, 10, 20), 1000
# The Normal is tried unasked up to the first number of columns, and refused past the second.
_USUALLY_NORMAL, _MOST_NORMAL = 250, 1000
# Neighbours are tried unasked while filling the table would compare at most this many cells.
_USUALLY_COMPARED = 2e11


def impute(
    data: Data,
    *,
    method: str = "auto",
    k: int | Iterable[int] | None = None,
    columns: str | Iterable[str] | None = None,
    clip: bool | None = None,
    rounded: bool | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Imputer:
    """Fill the missing numbers and categories by "mean", "median", "normal" (EM) or "knn". The table is `.data`.

    "auto" hides known cells and takes the method that restores them best, and `k` is chosen likewise unless it is
    one number. `clip` keeps filled numbers within the range observed, and `rounded` on the steps that the column
    was recorded in, such as whole numbers. By default, only "auto" does either.
    """
    require_choice("method", method, ("auto", *METHODS))
    require_choice("clip", clip, (True, False, None))
    require_choice("rounded", rounded, (True, False, None))
    ks = tuning_values("k", k)
    if ks and method not in ("auto", "knn"):
        raise ModelError(f'k= counts neighbours, which method={method!r} does not use. Leave it out, or use "knn".')
    options = Options(
        method=method,
        k=ks and tuple(sorted({require_count("k", each, most=_MOST_K) for each in ks})),
        columns=column_names(columns),
        clip=clip,
        rounded=rounded,
        seed=require_count("seed", seed, least=0),
    )
    table = table_from(data)
    with pool.using(threads):
        selection = select(table, options.columns)
        cells = Cells.of(table, selection)
        state = _learn(table, selection, cells, options)
        imputer = Imputer(
            options=options, state=state, own_rows=table, own_labels=labels_of(data), own_cells=cells, threads=threads
        )
        imputer.guesses  # noqa: B018  The work is done here, where its progress and errors are expected.
    return imputer


def _learn(table: Table, selection: Selection, cells: Cells, options: Options) -> State:
    entries, limits = _entries(cells, options), Limits.learn(cells, clip=options.clips, snap=options.rounds)
    allowed = METHODS if options.method == "auto" else (options.method,)
    chosen, *others = (entry for entry in entries if entry.method in allowed)
    held = contest.hold(cells, names_of(selection), entries, limits, options.seed) if others else None
    chosen = held.best(allowed) if held else chosen
    filler = Filler.learn(cells, chosen.method, chosen.k)
    gaps = Gaps.of(table)
    return State(selection=selection, filler=filler, limits=limits, gaps=gaps, entries=entries, contest=held)


def _entries(cells: Cells, options: Options) -> tuple[Entry, ...]:
    width, rows = normal_width(cells.numeric, cells.sizes), len(cells.values)
    if options.method == "normal" and width > _MOST_NORMAL:
        raise ModelError(
            f"The Normal takes at most {_MOST_NORMAL:,} columns, counting levels, and there are {width:,}. "
            'Use method="knn", or name fewer in columns=.'
        )
    entries = [Entry("mean"), Entry("median")]
    if options.method == "normal" or width <= _USUALLY_NORMAL:
        entries.append(Entry("normal"))
    compared = int(cells.missing.any(axis=1).sum()) * cells.values.size
    if options.method == "knn" or options.k or compared <= _USUALLY_COMPARED:
        entries += [Entry("knn", k) for k in options.k or _USUAL_KS if options.k or k < rows]
    return tuple(entries)
