"""Two small tables to try things on. Their sources and licences are in CREDITS.md beside them."""

from pathlib import Path

from ogive.core.errors import DataError, suggest


def example(name: str) -> Path:
    """The path of a table that ships with ogive: "penguins" or "credit_data". Any call takes it as `data`."""
    paths = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.csv"))}
    if not isinstance(name, str) or name not in paths:
        raise DataError(f"There is no example {name!r}. {suggest(str(name), paths)}")
    return paths[name]
