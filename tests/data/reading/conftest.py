import pytest

from ogive.data.reading.read import ReadOptions, read_file


@pytest.fixture
def reading(tmp_path):
    """Save text or bytes as a file, and read it."""

    def save_and_read(content, name="table.csv", kinds=None, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options), kinds, keep_cells=True)

    return save_and_read
