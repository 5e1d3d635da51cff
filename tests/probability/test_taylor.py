import math

import pytest
import sympy

import ogive as og
from ogive.probability.worker import OutOfTime


def test_numbers():
    found = og.taylor("log(x)", mean=10, variance=4)
    assert (found.mean, found.variance) == pytest.approx((math.log(10) - 0.02, 0.04))
    assert "2.30259 - 0.01 * 4 / 2 = 2.28259" in found.working()
    assert found.checks[0].status == "ok"
    ratio = og.taylor("a / b", mean={"a": 6, "b": 3}, variance={"a": 0.1, "b": 0.04})
    assert (ratio.mean, ratio.variance) == pytest.approx((2 + 6 * 0.04 / 27, 0.1 / 9 + 36 * 0.04 / 81))


def test_symbols():
    mu, v = sympy.symbols("mu v", positive=True)
    found = og.taylor("log(x)", mean=mu, variance=v)
    assert (found.mean, found.variance) == (sympy.log(mu) - v / (2 * mu**2), v / mu**2)
    rate = sympy.Symbol("lambda")
    assert og.taylor("x**2", mean="lambda", variance="lambda").mean == rate**2 + rate


@pytest.mark.parametrize("name", ["beta", "gamma", "lambda", "E", "I", "N", "S"])
def test_sympys_own_names_are_plain(name):
    assert og.taylor(f"{name}^3", mean=2, variance=0.5).mean == 11


@pytest.mark.parametrize(("text", "mean"), [("x^2", 0), ("log(x)", 1)])
def test_a_poor_approximation_fails_its_check(text, mean):
    assert og.taylor(text, mean=mean, variance=1).checks[0].status == "failed"


@pytest.mark.parametrize(
    "text",
    [
        "print(x)",
        "x.real",
        "x[0]",
        "'x'",
        "x > 1",
        "2x",
        "",
        "x * 9^9^9",
        "x^100000",
        "x * factorial(10^9)",
        "((2*x)^1000)^1000",
        "x * 9^(x - x + 10^9)",
        "x * factorial(x - x + 10^9)",
        "exp(10^9 * log(2*x))",
        "log(-x)",
        "abs(x - 1)",
    ],
)
def test_anything_but_modest_mathematics_is_refused(text):
    with pytest.raises(og.OgiveError) as refusal:
        og.taylor(text, mean=1, variance=1)
    assert not isinstance(refusal.value, OutOfTime)


def test_a_kink_inside_another_is_refused():
    with pytest.raises(og.ModelError, match="no finite slope"):
        og.taylor("abs(abs(x) - 1)", mean=0, variance=0.1)
