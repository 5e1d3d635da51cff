"""The working from a row's link to its mean, or to its probabilities and class."""

import math
from collections.abc import Callable

import numpy as np

from ogive.core.arrays import Floats
from ogive.core.working import Step, call, step, symbol, total, value, words
from ogive.data.response import Response
from ogive.models.linear.families import FamilyName, estimates_from

MOST_TERMS_WORKED = 12
# From a link's position, its name and its value, to the steps that add it up.
Summed = Callable[[int, str, float], list[Step]]


def link_name(family: FamilyName, response: Response) -> str:
    return {"gaussian": response.label, "binomial": "log-odds"}.get(family, f"log mean {response.label}")


def modelled(family: FamilyName, response: Response) -> str:
    """The left side of a model's equation."""
    if family == "multinomial":
        return f"log-odds of a class against {response.quoted(0)}"
    if family == "binomial":
        return f"log-odds that {response.event_phrase}"
    return f"{'mean' if family == 'gaussian' else 'log mean'} {response.label}"


def steps_from_links(links: Floats, family: FamilyName, response: Response, summed: Summed) -> list[Step]:
    estimate = estimates_from(links[:, None], family, response)[0]
    if family == "multinomial":
        return _softmax(links, estimate, response, summed)
    steps = summed(0, link_name(family, response), links[0])
    if family == "gaussian":
        return steps
    amount = math.exp(min(links[0], 700))
    if family != "binomial":
        return [*steps, step("Undo the log", words(f"mean {response.label}"), call("exp", links[0]), amount)]
    odds, side = symbol("odds", r"\text{odds}"), "above" if estimate.argmax() == response.event else "not above"
    chance = (odds / (value(1) + odds), value(amount) / (value(1) + amount), estimate[response.event])
    return [
        *steps,
        step(f"The odds that {response.event_phrase}", odds, call("exp", links[0]), amount),
        step("The probability", symbol("p"), *chance),
        step(f"That is {side} 0.5, so the predicted class is {response.quoted(int(estimate.argmax()))}."),
    ]


def _softmax(links: Floats, chances: Floats, response: Response, summed: Summed) -> list[Step]:
    first = len(response.classes) - len(links)
    steps = [step(f"The score of the reference class, {response.quoted(0)}, is 0.")] * first
    for k, score in enumerate(links):
        steps += summed(k, f"score of {response.classes[first + k]}", score)
    scores, whole = np.append([0.0] * first, links), symbol("S")
    added = total(call("exp", score) for score in scores)
    steps.append(step("Add up their exponentials", whole, added, np.exp(np.minimum(scores, 700)).sum()))
    steps += [
        step("", call("P", words(str(label))), call("exp", score) / whole, chance)
        for label, score, chance in zip(response.classes, scores, chances, strict=True)
    ]
    return [*steps, step(f"The likeliest class is {response.quoted(int(chances.argmax()))}.")]
