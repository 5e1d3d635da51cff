"""A wrong type or an impossible value, in any argument of any call, is an OgiveError that names the option."""

import contextlib
import inspect
import math
from functools import partial

import pytest

import ogive as og

from properties.calls import CALLS, PARAMETRIC, usual
from properties.outcomes import is_drawn, read_through
from properties.tables import tidy

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
VALUES = {
    "None": None,
    "text": "seven",
    "NaN": math.nan,
    "infinity": math.inf,
    "negative": -3,
    "list": [[1], "a"],
    "empty list": [],
    "True": True,
    "dict": {"q": "r"},
}
# Whether these are right depends on the option. Where they are taken, the answer must be whole.
BORDERLINE = {"zero": 0, "one": 1, "fraction": 2.5, "tiny": 1e-300, "huge": 1e300}
VALUES |= BORDERLINE
# The values that mean something, by the name of the argument. None also does wherever it is the default.
SIGNED = (
    "mu",
    "mean",
    "truth",
    "location",
    "meanlog",
    "low",
    "a",
    "start",
    "coef0",
    "threshold",
    "dirty",
    "na",
    "values",
)
MEANINGFUL = {
    "text": ("units", "name", "response", "na", "storage", "mean", "variance", "expression"),
    "NaN": ("na", "p"),
    "dict": ("data",),
    "infinity": ("cost", "leaves", "budget", "na", "df"),
    "negative": SIGNED,
    "True": ("values", "covariance"),  # Among numbers, it counts as 1.
    "empty list": ("ignore", "keep", "na", "p"),
}
FIRST = {name.split()[0]: name for name in reversed(CALLS | PARAMETRIC)} | {"analyze": "analyze grade"}
NAMES = [*FIRST.values(), "analyze", "bootstrap of a model", "MultivariateNormal parameters"]


def prepared(name):
    return PARAMETRIC[name] if name in PARAMETRIC else CALLS[name](tidy(40))


def parameters(name):
    function = og.MultivariateNormal.fit if name == "MultivariateNormal" else getattr(og, name.split()[0])
    return inspect.signature(function).parameters


def is_wrong(parameter, kind):
    if kind in BORDERLINE:
        return False
    if kind == "None":
        return parameter.default is not None and parameter.name not in ("ignore", "keep", "x")
    if kind == "True" and parameter.name not in MEANINGFUL["True"]:
        return "bool" not in str(parameter.annotation) or parameter.name in ("event", "of")
    return parameter.name not in MEANINGFUL.get(kind, ())


def called_with(call, parameter, value):
    bound = inspect.signature(call.func).bind(*call.args, **call.keywords)
    bound.arguments[parameter.name] = (value,) if parameter.kind is parameter.VAR_POSITIONAL else value
    return call.func(*bound.args, **bound.kwargs)


CASES = [
    (name, option, kind)
    for name in NAMES
    for option, parameter in parameters(name).items()
    for kind in VALUES
    if is_drawn(0.08, name, option, kind) and (kind != "None" or parameter.default is not None)
]


@pytest.mark.parametrize(("name", "option", "kind"), CASES)
def test_a_wrong_option_is_refused_by_name(name, option, kind):
    call, parameter = prepared(name), parameters(name)[option]
    try:
        result, message = called_with(call, parameter, VALUES[kind]), None
    except og.OgiveError as error:
        message = str(error)
    if message is None:
        assert not is_wrong(parameter, kind), "accepted"
        read_through(result)
    elif parameter.kind is parameter.KEYWORD_ONLY and is_wrong(parameter, kind):
        # An unknown name is shown with the known ones, which is as good as naming the option.
        clues = (option.removesuffix("s"), "The choices are", "'seven'", "as the data")
        assert any(clue in message for clue in clues), message


HOLDERS = [*FIRST.values(), "analyze", "bootstrap of a model", "evaluate scores", "glm answer", "svm answer"]
# What each required argument of a result's method is given while another is being tried.
USUAL = {"new": tidy()[:3], "data": tidy(), "x": 1, "p": 0.5, "n": 3, "name": "wood", "of": "wood", "row": 0}
# The methods that the manual offers, apart from those that write files.
OFFERED = """
    pdf logpdf cdf logcdf sf logsf quantile sample expect sum_of mean_of marginal conditional mahalanobis ellipse
    probability odds expectation covariance variance correlation independent classify score working predict
    predict_proba decision_function neighbors confint criteria rules path transform inverse_transform reconstruct
    reconstruction_error recommend similar table
"""


@pytest.mark.parametrize("name", [name for name in HOLDERS if is_drawn(0.25, name)])
def test_a_results_methods_refuse_wrong_arguments(name):
    result = PARAMETRIC[name]() if name in PARAMETRIC else usual(name)
    if not type(result).__module__.startswith("ogive"):
        return
    escaped = []
    for method, _ in inspect.getmembers(type(result), inspect.isfunction):
        if method not in OFFERED.split() or (name, method) == ("kmeans", "sample"):  # That one is internal.
            continue
        function = getattr(result, method)
        own = [each for each in inspect.signature(function).parameters.values() if each.kind != each.VAR_KEYWORD]
        needed = [each for each in own if each.default is each.empty and each.kind != each.VAR_POSITIONAL]
        given = {each: USUAL.get(each.name, "x") for each in needed}
        named = {each.name: given.pop(each) for each in needed if each.kind == each.KEYWORD_ONLY}
        for parameter in (each for each in own if each.name != "latex"):
            for kind, value in VALUES.items():
                try:
                    with contextlib.suppress(og.OgiveError):
                        called_with(partial(function, *given.values(), **named), parameter, value)
                except Exception as error:
                    escaped.append(f"{method}({parameter.name}={kind}): {type(error).__name__}")
    assert not escaped, escaped
