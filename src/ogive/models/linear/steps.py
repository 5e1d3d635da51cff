"""The working of a regression: each formula, then this data's numbers in it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ogive.core.metrics import t_multiplier
from ogive.core.wording import p_phrase
from ogive.core.working import Step, call, plus_minus, step, symbol, total, value, words
from ogive.models.linear.link_steps import modelled

if TYPE_CHECKING:
    from ogive.models.linear.lm import LinearModel
    from ogive.models.linear.regression import Regression

MOST_COEFFICIENTS = 8
N, K, RSS, TSS = symbol("n"), symbol("k"), words("RSS"), words("TSS")


def _equation(model: Regression) -> Step:
    first = int(model.design.intercept)
    names = model.design.column_names
    terms = [symbol(f"b{j + 1}", f"b_{{{j + 1}}}") * words(name) for j, name in enumerate(names[:MOST_COEFFICIENTS])]
    more = [symbol("...", r"\dots")] * (len(names) > MOST_COEFFICIENTS)
    offsets = [words(text) for text in model.design.offsets]
    left = words(modelled(model.family, model.response))
    return step("The model", left, total([symbol("b0", "b_0")] * first + terms + more + offsets))


def _tests(model: Regression) -> list[Step]:
    reach, steps = t_multiplier(model.state.df), []
    statistic, estimate, error = symbol("z" if math.isinf(model.state.df) else "t"), symbol("b"), words("se")
    steps.append(step("Each coefficient's test statistic", statistic, estimate / error))
    table = model.table().set_axis(model.parameters().index).dropna().head(MOST_COEFFICIENTS)
    for name, (b, se, ratio, p, lower, upper) in zip(table.index, table.to_numpy().tolist(), strict=True):
        span = symbol(f"{value(lower).plain} to {value(upper).plain}", f"[{value(lower).latex}, {value(upper).latex}]")
        steps.append(step(f"{name} ({p_phrase(p)})", statistic, value(b) / se, ratio))
        steps.append(step("", words("95% interval"), plus_minus(b, value(reach) * se), span))
    return steps


def _single_slope(model: LinearModel) -> list[Step]:
    """With one predictor, the normal equations can be solved by hand."""
    x, y = np.asarray(model.sample.examined.columns[0], float), model.sample.examined.y
    cross, square = float((x - x.mean()) @ (y - y.mean())), float(np.sum((x - x.mean()) ** 2))
    intercept, slope = model.state.coefficients[0]
    sxy, sxx, b1 = symbol("Sxy", "S_{xy}"), symbol("Sxx", "S_{xx}"), symbol("b1", "b_1")
    mean_x, mean_y = symbol("mean(x)", r"\bar x"), symbol("mean(y)", r"\bar y")
    return [
        step("The slope, from the sums of products about the means", b1, sxy / sxx, value(cross) / square, slope),
        step(
            "The intercept",
            symbol("b0", "b_0"),
            mean_y - b1 * mean_x,
            value(y.mean()) - value(slope) * x.mean(),
            intercept,
        ),
    ]


def least_squares(model: LinearModel) -> list[Step]:
    sample, rss, tss = model.own_rows, model.deviance, model.null_deviance
    simple = sample is not None and sample.examined.n == model.n and model.spec.weights is None
    simple = simple and not model.design.offsets and model.design.intercept
    w = "" if model.spec.weights is None else "W"
    solution = symbol(f"(X'{w}X)^-1 X'{w}y", rf"(X^\top {w} X)^{{-1}} X^\top {w} y")
    steps = [_equation(model)]
    if simple and model.rank == 2 and model.design.width == 1:
        steps += _single_slope(model)
    else:
        steps.append(step("The coefficients that make the residual sum of squares, RSS, least", symbol("b"), solution))
    sd = call("sqrt", value(rss) / (value(model.n, 9) - model.rank))
    steps.append(
        step("The residual sd, with k coefficients", symbol("s"), call("sqrt", RSS / (N - K)), sd, model.sigma)
    )
    share = value(1) - value(rss) / tss
    steps.append(
        step("The share of the total sum of squares", symbol("R^2"), value(1) - RSS / TSS, share, model.r_squared)
    )
    test = model.f_test
    if not math.isnan(test.statistic) and not model.state.allowance:
        ratio = ((value(tss) - rss) / test.df[0]) / (value(rss) / test.df[1])
        steps.append(step(f"The test of all slopes ({p_phrase(test.p_value)})", symbol("F"), ratio, test.statistic))
    return steps + _tests(model)


def maximum_likelihood(model: Regression) -> list[Step]:
    if model.state.tallies:
        deviance = symbol("2 sum(count log(count / expected))", r"2 \sum_i O_i \log(O_i / E_i)")
    elif model.classes:
        deviance = symbol("-2 sum(log p(observed class))", r"-2 \sum_i \log p_i(y_i)")
    else:
        deviance = symbol("2 sum(y log(y / mean) - (y - mean))", r"2 \sum_i [y_i \log(y_i / \mu_i) - (y_i - \mu_i)]")
    aim = "the deviance less the log-determinant of the information" if model.options.firth else "the deviance"
    steps = [
        _equation(model),
        step(f"Newton's method finds the coefficients that make {aim} least", symbol("D"), deviance, model.deviance),
    ]
    if math.isfinite(model.aic):
        general, own = (
            value(-2) * words("log L") + value(2) * K,
            value(-2) * model.log_likelihood + value(2) * model.rank,
        )
        steps.append(step("With k coefficients", words("AIC"), general, own, model.aic))
    return steps + _tests(model)
