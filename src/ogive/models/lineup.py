"""Every kind of model, simplest first. A family needs one line here to be loaded and compared."""

import pkgutil
from typing import Any

from ogive.models.model import Model

# A saved file's kind is only a key into this table: nothing is imported by a name found in a file.
LINEUP = {
    "baseline": "baseline:Baseline",
    "penalised": "linear.penalised.model:Penalised",
    "lm": "linear.lm:LinearModel",
    "glm": "linear.glm:GeneralisedModel",
    "additive": "additive.model:Additive",
    "logged": "logged:Logged",
    "equation": "linear.equation:Equation",
    "tree": "trees.tree:Tree",
    "naive_bayes": "generative.naive_bayes:NaiveBayes",
    "lda": "generative.discriminant:LinearDiscriminant",
    "qda": "generative.discriminant:QuadraticDiscriminant",
    "knn": "neighbors.knn:Neighbors",
    "forest": "trees.forest:Forest",
    "svm": "svm.model:SupportVectorMachine",
    "perceptron": "perceptron.model:Perceptron",
}


def family(kind: str) -> type[Model[Any, Any]]:
    found: type[Model[Any, Any]] = pkgutil.resolve_name(f"ogive.models.{LINEUP[kind]}")
    return found
