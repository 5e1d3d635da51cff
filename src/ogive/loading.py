"""Opening any saved file."""

from typing import Any

from ogive.core import archive
from ogive.core.files import PathLike
from ogive.models import lineup as models
from ogive.unsupervised import lineup as structures


def load(path: PathLike) -> Any:
    """Whatever `.save(path)` wrote. Nothing in the file is run, and every index in it is checked."""
    with archive.opened(path) as saved:
        kind = saved.part("kind", str)
        return (structures.structure if kind in structures.LINEUP else models.family)(kind).restore(saved)
