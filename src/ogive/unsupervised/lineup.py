"""Every kind of structure that can be saved."""

import pkgutil
from typing import Any

from ogive.unsupervised.structure import Structure

# A saved file's kind is only a key into this table: nothing is imported by a name found in a file.
LINEUP = {
    "pca": "components.pca:PrincipalComponents",
    "svd": "components.svd:SingularValues",
    "eigen": "components.eigen:Eigenvalues",
    "kmeans": "kmeans.result:KMeans",
    "mixture": "mixture.result:Mixture",
    "imputer": "impute.result:Imputer",
    "recommender": "recommender.result:Recommender",
    "rules": "rules.result:Rules",
}


def structure(kind: str) -> type[Structure[Any, Any]]:
    found: type[Structure[Any, Any]] = pkgutil.resolve_name(f"ogive.unsupervised.{LINEUP[kind]}")
    return found
