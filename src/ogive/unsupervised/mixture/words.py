"""A mixture's conclusion, print-out and working."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ogive.core.blocks import Block, Grid, Points
from ogive.core.metrics import Z_95, charge
from ogive.core.wording import count, fixed, listing, percent, shorten, with_interval
from ogive.core.working import Step, call, step, symbol, total, value
from ogive.unsupervised.mixture.state import Trial, log_scales

if TYPE_CHECKING:
    from ogive.unsupervised.mixture.result import Mixture

_MOST_TRIALS, _MOST_TERMS = 3, 5


def conclusion(model: Mixture) -> str:
    return _one_component(model) if model.k == 1 else _several(model)


def _sizes_tried(model: Mixture) -> str:
    ks = sorted({trial.k for trial in model.state.trials})
    return f"from {ks[0]} to {ks[-1]}" if 2 < len(ks) > ks[-1] - ks[0] else f"among {listing(ks)}"


def _one_component(model: Mixture) -> str:
    state, criterion = model.state, model.options.criterion.upper()
    larger = [trial for trial in state.trials if trial.k > 1 and trial.covariance == model.covariance]
    if any(not math.isnan(trial.log_likelihood) for trial in larger) and not larger[0].column:
        opening = f"These rows show no clear sign of subgroups in the population: {criterion} prefers one component."
    elif larger:
        cause = f"collapsed onto ties in {shorten(larger[0].column)}" if larger[0].column else "rested on too few rows"
        opening = f"One component is used because fits with more {cause}, so the population may still have subgroups."
    else:
        opening = "The population is described by one component."
    if not state.selection.numeric or state.incomplete:
        return opening
    mean, sd = float(model.means.to_numpy()[0, 0]), float(model.sds.to_numpy()[0, 0])
    if model.covariance == "spherical":
        sd = float(state.scale.sds[0]) * math.sqrt(1 - 1 / model.n)
    margin = float(special.stdtrit(model.n - 1, 0.975)) * sd / math.sqrt(model.n - 1)
    estimate = with_interval(mean, mean - margin, mean + margin)
    return f"{opening} Its mean {shorten(state.selection.numeric[0])} is estimated to be {estimate}."


def _several(model: Mixture) -> str:
    weight, error = float(model.state.fit.weights[0]), model.weight_error
    opening = f"The population is described as a mixture of {model.k} components"
    if model.rival is not None:
        opening += f", the number {_sizes_tried(model)} that {model.options.criterion.upper()} prefers"
    following = (
        trial for trial in model.state.trials if (trial.k, trial.covariance) == (model.k + 1, model.covariance)
    )
    if tied := next((trial.column for trial in following if math.isnan(trial.log_likelihood)), None):
        opening += f", though a fit with one more collapsed onto ties in {shorten(tied)}"
    share = percent(weight)
    if math.isfinite(error):
        ends = special.expit(special.logit(weight) + np.array([-Z_95, Z_95]) * error / (weight * (1 - weight)))
        share += f" of it (95% interval {percent(max(ends[0], 1e-9))} to {percent(min(ends[1], 1 - 1e-9))})"
    else:
        share += " of it"
    return (
        f"{opening}. The {'larger' if model.k == 2 else 'largest'} is estimated to hold {share}. "
        "Components describe where rows are dense, and need not be distinct kinds of individual."
    )


def structure_of(model: Mixture, trial: Trial) -> str:
    """Nothing, where there are too few numbers for the structures to differ."""
    return trial.covariance if len(model.state.selection.numeric) > 1 else ""


def body(model: Mixture) -> list[Block]:
    profiles = model.profiles
    blocks: list[Block] = [profiles.grid(profiles.weights * model.n, "component")] if profiles.names else []
    if model.k > 1:
        blocks.append(Points(profiles.points("Component")))
    return [*blocks, _ranking(model)]


def _ranking(model: Mixture) -> Grid:
    whole = sorted((trial for trial in model.state.trials if not math.isnan(trial.log_likelihood)), key=model.score_of)
    shown = list(dict.fromkeys([model.state.chosen, *whole]))[:_MOST_TRIALS]
    rows = [
        [
            f"{trial.k} {structure_of(model, trial)}".strip(),
            fixed(trial.log_likelihood, 1),
            f"{trial.parameters:,}",
            fixed(model.score_of(trial), 1),
        ]
        for trial in shown
    ]
    tried, lost = len(model.state.trials), len(model.state.trials) - len(whole)
    note = f"The best of {tried} in .candidates; lower is better." if tried > len(shown) else ""
    note += f" {lost} collapsed, or had too few rows." if lost else ""
    return Grid(
        ["components", "log-likelihood", "parameters", model.options.criterion.upper()], rows, note=note.strip()
    )


def remarks(model: Mixture) -> list[str]:
    state = model.state
    uncut = (name for name in state.selection.levels if name not in state.cuts)
    two_valued = [name for name in uncut if state.selection.kinds[name] == "number"]
    said = [state.selection.remark]
    if two_valued:
        said.append(f"Taken as categories, having only two values: {listing(two_valued, most=4)}.")
    if state.cuts:
        heaps = listing((f"{shorten(name)} (often {state.selection.levels[name][0]})" for name in state.cuts), most=4)
        said.append(f"Cut into categories, since no Normal fits so many tied values: {heaps}.")
    if not model.options.covariance and len(state.selection.numeric) > 1 and state.trials[-1].covariance != "full":
        said.append('With so many columns, covariance="full" is not tried unasked.')
    if state.incomplete:
        said.append(f"Fitted to the cells they have: {count(state.incomplete, 'incomplete row')}.")
    if state.dropped:
        said.append(f"Left out for having no cells: {count(state.dropped, 'row')}.")
    return said


def steps(model: Mixture) -> list[Step]:
    state, name = model.state, model.options.criterion.upper()
    parts = symbol("sum_c w_c f_c(x)", r"\sum_c w_c f_c(x)")
    note = "A row's density sums the components' densities, each times its weight"
    price = call("log", model.n) if name == "BIC" else value(charge(model.options.criterion, model.n))
    each = (state.chosen.parameters + 1) // model.k - 1
    log_l = symbol("log L", r"\log L")
    return [
        step(note, symbol("f(x)"), parts),
        *(_one_row(model) if model.own_rows is not None and model.k > 1 else ()),
        step("The log-likelihood sums log f(x) over the rows", log_l, value(model.log_likelihood, 7)),
        step(
            f"Each component has {count(each, 'parameter')} and a weight, and the weights add up to 1",
            symbol("p"),
            value(model.k) * (value(each, 9) + 1) - 1,
            value(state.chosen.parameters, 9),
        ),
        step(
            f"{name} charges for each",
            symbol(name, rf"\mathrm{{{name}}}"),
            value(-2) * value(model.log_likelihood, 7) + value(state.chosen.parameters, 9) * price,
            value(model.score_of(state.chosen), 7),
        ),
    ]


def _one_row(model: Mixture) -> list[Step]:
    """The E step for the row whose component is least sure, and the M step for the first weight."""
    shares, weights = model.posterior.shares, model.state.fit.weights
    doubt = np.where(model.posterior.densities == 0, 1.0, shares.max(axis=1))
    row = int(doubt.round(9).argmin())
    log_density = model.posterior.densities[row] - log_scales(model.encoded, model.state.scale)[row]
    extreme = bool(abs(log_density) > 200)
    densities = shares[row] / weights * (1.0 if extreme else math.exp(log_density))
    order = np.argsort(-shares[row], kind="stable")[:_MOST_TERMS]
    terms = [value(weights[c]) * value(densities[c]) for c in order]
    terms += [value(float(np.delete(weights * densities, order).sum()))] * (model.k > len(order))
    note = (
        f"E step: row {model.rows.row_number(row):,}, the least sure, comes from component {order[0] + 1} with chance"
    )
    note += " (densities are as multiples of the row's own)" * extreme
    summed = float(shares[:, 0].sum() - model.dropped * weights[0])
    return [
        step(note, symbol("r"), terms[0] / total(terms), value(shares[row, order[0]])),
        step(
            "M step: a weight is the mean of those chances, and each parameter is an average weighted by them",
            symbol("w_1"),
            value(summed, 6) / value(model.n, 12),
            value(weights[0]),
        ),
    ]
