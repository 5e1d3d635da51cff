"""Fills in the two pages that are made from the package itself, when MkDocs builds the manual."""

import inspect
import json
import re
from pathlib import Path

import ogive as og
from ogive.core import glossary

SECTIONS = {
    "analysis": "The main job",
    "data": "Data",
    "inference": "Description, estimation and tests",
    "probability": "Probability",
    "models": "Models",
    "assess": "Judging and resampling",
    "explain": "Explaining",
    "unsupervised": "Without a target",
}
# Members that one of ogive's packages offers to another. Listing them would promise them to users.
INTERNAL = """
    blocks call decisions design details draw entries estimates_for exact_shapley first_looks held_out holes is_known
    label leading_columns learner margins names new_rows of outcomes page place plain_call planes points polynomial
    quick_refit rival rows_in sampled saved scaled selected_terms sign snapped standardised top trial without_rows
    Backtest.estimates Backtest.rows Backtest.sample CorrelationTest.pairs Equation.sample Fitted.sample
    FittedDistribution.candidates FittedDistribution.sample Imputer.cells KMeans.sample Lime.fit
    LinearPredictor.parameters McNemarTest.cells Model.parameters PartialDependence.curve Perceptron.scores
    PermutationImportance.sample Rules.found ShrinkageMean.sample SingularValues.matrix TableTest.counts
    TableTest.fitted
""".split()  # noqa: SIM905
GUIDES = "".join(page.read_text(encoding="utf-8") for page in Path(__file__).parent.glob("*.md"))
# A guide names a member as `.auc`, or in a list such as `rmse mae r_squared`.
USED_IN_GUIDES = {
    *re.findall(r"(?<!og)\.(\w+)", GUIDES),
    *" ".join(re.findall(r"`(\w+(?:\s+\w+){2,})`", GUIDES)).split(),
}


def ancestry(kind: type) -> list[type]:
    return [base for base in kind.__mro__ if base.__module__.startswith("ogive.")]


def descendants(kind: type) -> set[type]:
    return {kind}.union(*map(descendants, kind.__subclasses__()))


def offered(kind: type) -> set[str]:
    """The members that have a docstring, or that a guide uses."""
    return {
        name
        for base in ancestry(kind)
        for name, member in {**dict.fromkeys(inspect.get_annotations(base)), **vars(base)}.items()
        if not name.startswith("_") and name not in INTERNAL and f"{base.__name__}.{name}" not in INTERNAL
        if name in USED_IN_GUIDES or (hasattr(member, "__get__") and member.__doc__)
    }


def returned(function) -> list[type]:
    annotation = function.__annotations__["return"]
    if isinstance(annotation, str):
        kinds = [function.__globals__.get(name) for name in annotation.split(" | ")]
    else:
        kinds = getattr(annotation, "__args__", [annotation])
    return [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, og.Result)]


def path(thing) -> str:
    return f"{thing.__module__}.{thing.__name__}"


def links(things) -> str:
    return ", ".join(f"[`{thing.__name__}`](#{path(thing)})" for thing in things)


def entry(thing, listed: set) -> str:
    if not isinstance(thing, type):
        return f"::: {path(thing)}" + (f"\n\nReturns {links(kinds)}." if (kinds := returned(thing)) else "")
    bases = [base for base in ancestry(thing)[1:] if base in listed]
    made_by_users = thing.__name__ in og.__all__ and thing not in (og.Analysis, og.Overview, og.Model, og.Result)
    redefined = {
        name
        for name in offered(thing) & {"plot", "table", "working"}
        if name in vars(thing) and vars(thing)[name].__doc__
    }
    members = sorted(offered(thing).difference(*map(offered, bases)) | redefined) or False
    options = {
        "members": members,
        "inherited_members": members,
        "merge_init_into_class": made_by_users,
        "separate_signature": False,
    }
    return f"::: {path(thing)}\n    options: {json.dumps(options)}" + f"\n\nHas the members of {links(bases)}." * bool(
        bases
    )


def reference() -> str:
    def section(thing) -> str:
        return SECTIONS.get(thing.__module__.split(".")[1], "Everything else")

    public = [getattr(og, name) for name in sorted(og.__all__, key=lambda name: (name[0].isupper(), name))]
    results = {kind for thing in public if inspect.isfunction(thing) for kind in returned(thing)}
    shared = {
        base for kind in results for base in ancestry(kind) if base.__name__ in ("Distribution", "HypothesisTest")
    }
    shared |= descendants(*returned(og.evaluate))
    groups = {
        heading: [thing for thing in public if section(thing) == heading]
        for heading in [*SECTIONS.values(), "Everything else"]
    }
    index = [f"| {heading} | {links(things)} |" for heading, things in groups.items()]
    groups["What the calls return"] = sorted((results | shared) - set(public), key=lambda kind: kind.__name__)
    lines = ["\n".join(["| For | Names |", "| --- | --- |", *index])]
    for heading, things in groups.items():
        lines += [f"## {heading}", *(entry(thing, {*public, *results, *shared}) for thing in things)]
    return "\n\n".join(lines)


def definitions() -> str:
    return "\n\n".join(f"**{term}**\n: {og.define(term)}" for term in sorted(glossary.terms(), key=str.casefold))


def on_page_markdown(markdown: str, page, **_) -> str:
    made = {"reference.md": reference, "glossary.md": definitions}.get(page.file.src_uri)
    return markdown if made is None else f"{markdown}\n{made()}\n"
