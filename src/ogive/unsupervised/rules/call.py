"""`og.rules`."""

from ogive.core import pool
from ogive.core.errors import DataError, ModelError, require_count, require_number
from ogive.data.table import Data, Table
from ogive.unsupervised.rules import thresholds
from ogive.unsupervised.rules.baskets import is_list, read_baskets
from ogive.unsupervised.rules.lattice import Lattice
from ogive.unsupervised.rules.result import Rules
from ogive.unsupervised.rules.state import RuleOptions, RuleState


def rules(
    data: Data,
    *,
    basket: str | None = None,
    item: str | None = None,
    support: float | None = None,
    confidence: float | None = None,
    max_length: int | None = None,
    threads: int | None = None,
) -> Rules:
    """Frequent itemsets, and the rules "baskets with these items also hold that one".

    `data` is a long table with the columns `basket` and `item`, a one-hot table (categories become items such as
    "sex=male"), or a list of baskets. A rule needs at least the share `support` of all baskets, and at least
    `confidence`; either is chosen from the data if left out. `max_length` counts both sides of a rule.
    """
    if not is_list(data):
        data = Table.of(data)
        if basket is None and item is None and {"basket", "item"} <= set(data.names):
            basket, item = "basket", "item"
    options = RuleOptions(
        basket=basket,
        item=item,
        support=None if support is None else require_number("support", support, high=1),
        confidence=None if confidence is None else require_number("confidence", confidence, high=1),
        max_length=None if max_length is None else require_count("max_length", max_length),
    )
    if options.support == 0:
        raise ModelError("support=0 would take in every possible itemset. Give a share above 0, or leave it out.")
    baskets = read_baskets(data, basket, item)
    if not baskets.held.nnz:
        raise DataError("No basket holds any item, so there is nothing to count. Check the data.")
    size = len(baskets.index)
    with pool.using(threads):
        if options.support is None:
            mined = thresholds.at_useful_support(baskets.held, options.confidence, options.max_length)
        else:
            mined = thresholds.at_support(baskets.held, options.support, options.max_length)
    least = options.confidence
    state = RuleState(
        items=baskets.items,
        frequent=mined.items,
        found=mined.found,
        support=mined.support,
        confidence=thresholds.useful_confidence(Lattice(mined.found, size)) if least is None else least,
        max_length=mined.longest,
        baskets=size,
        rows=baskets.rows,
        dropped=baskets.dropped,
        repeats=baskets.repeats,
        categories=baskets.categories,
    )
    return Rules(options=options, state=state, threads=threads)
