from pathlib import Path

import pytest

from classwise._inputs.options import Options
from classwise._inputs.tables.base import values_of
from classwise._inputs.tables.readers import open_table


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in a fresh working folder, and return its name."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="run.csv"):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture(scope="session")
def read():
    """The columns of a source as lists."""

    def read(source, columns=None, numeric=(), **options):
        table = open_table(source, Options.of(options))
        found = {name: [] for name in columns or table.columns}
        for frame in table.frames(list(found), numeric):
            for name, values in found.items():
                values += values_of(frame[name])
        return found

    return read
