"""Every kind of structure that can be saved."""

import importlib
from typing import Any

from ogive.unsupervised.structure import Structure

# A saved file's kind is only a key into this table: nothing is imported by a name found in a file.
LINEUP = {
    "pca": ("components.pca", "PrincipalComponents"),
    "svd": ("components.svd", "SingularValues"),
    "eigen": ("components.eigen", "Eigenvalues"),
    "kmeans": ("kmeans.result", "KMeans"),
    "mixture": ("mixture.result", "Mixture"),
    "imputer": ("impute.result", "Imputer"),
    "recommender": ("recommender.result", "Recommender"),
    "rules": ("rules.result", "Rules"),
}


def structure(kind: str) -> type[Structure[Any, Any]]:
    module, name = LINEUP[kind]
    found: type[Structure[Any, Any]] = getattr(importlib.import_module(f"ogive.unsupervised.{module}"), name)
    return found
