"""What counts as a whole answer, and which cases a run takes."""

import json
import os
import re
import zlib

import numpy as np
import pandas as pd

import ogive as og

WIDE = bool(os.environ.get("OGIVE_EVERY_CASE"))
NOT_A_NUMBER = re.compile(r".{0,70}(?<![\w.])(nan|NaN|<NA>|NaT|np\.\w+\()(?![a-z]).{0,40}")
ENDLESS = re.compile(r'.{0,70}(?<![\w."])inf\b.{0,40}')


def is_drawn(share, *key, wide=1):
    """Whether a case is in the fixed share of its kind that a quick run takes."""
    return zlib.crc32(repr(key).encode()) % 1000 < 1000 * (wide if WIDE else share)


def drawn(share, names, cases):
    """A share of the pairings of calls and cases, and fewer of those of `analyze`, which is slow."""
    pairs = [(name, case) for name in names for case in cases]
    return [pair for pair in pairs if is_drawn(share / (4 if pair[0].startswith("analyze") else 1), *pair)]


def read_through(result, plot=False):
    """Take every view of an answer."""
    text = str(result)
    if isinstance(result, og.Result):
        sentences = " ".join([result.conclusion, *(f"{check.detail} {check.remedy}" for check in result.checks)])
        assert not (found := ENDLESS.search(sentences)), found[0]
        text = "\n".join([text, sentences, result.working()])
        assert result.working(latex=True)
        assert result._repr_html_()
        assert isinstance(result.table(), pd.DataFrame)
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["conclusion"] == result.conclusion
        if plot:
            figure = result.plot()
            figure.draw_without_rendering()
            assert figure.get_suptitle() or figure.axes[0].get_title("left"), "Every figure says what it shows."
    if not isinstance(result, pd.DataFrame | pd.Series | np.ndarray):
        assert not (found := NOT_A_NUMBER.search(text)), found[0]


def applied(result, data):
    """What a fitted result makes of rows, or None if it takes none."""
    result = result.best if isinstance(result, og.Analysis) else result
    if getattr(result, "classes", None) and hasattr(result, "predict_proba"):
        return result.predict_proba(data)
    method = getattr(result, "transform", None) or getattr(result, "predict", None)
    return method(data) if method else None
