"""A folder of parts, as Spark, Dask and Hive write a table."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import polars as pl

from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted, visible
from classwise._inputs.tables.base import HEAD_ROWS, Columns, Frame, Originals, Table
from classwise._inputs.tables.columnar import open_parquet_parts
from classwise._inputs.tables.files import File, data_files, is_parquet, is_part, partitions
from classwise._inputs.tables.memory import as_series
from classwise._inputs.tables.values import parse_numbers


class FolderTable(Table):
    """Tables one after another, each with the values of its partition."""

    def __init__(self, folder: File, paths: Sequence[Path], parts: Sequence[Table]) -> None:
        self._folder, self._parts = folder, parts
        self.describe_as(parts[0])
        self.name = folder.name
        self.notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
        self.warnings = tuple(dict.fromkeys(each for part in parts for each in part.warnings))
        self._partitions = partitions(paths, folder.name)
        self.regrouped, self.has_plain_index = bool(self._partitions), False
        own = (name for part in parts for name in part.columns)
        self.columns = tuple(dict.fromkeys((*own, *self._partitions)))
        has_originals = all(part.originals for part in parts)
        self.originals = Originals(self.columns, self._originals) if has_originals else None
        for part in parts:
            # A JSON record leaves out what is null, so only other parts must agree.
            is_json = part.textual and part.named and not part.header
            if set(part.columns) != set(parts[0].columns) and not is_json:
                hint = f" If they have no header, pass {option('no_header', True)}."
                raise InputError(
                    f"{parts[0].name} has the columns {listed([*map(quoted, parts[0].columns)])}, "
                    f"but {part.name} has {listed([*map(quoted, part.columns)])}.\n"
                    f"The parts of a table must agree.{hint if part.header else ''}"
                )

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        before = 0
        with self._folder.reading():
            for at, part in enumerate(self._parts):
                own = [name for name in columns if name in part.columns]
                for frame in part.frames(own or part.columns[:1], set(own) & set(numeric)):
                    added = {n: self._constant(n, at, len(frame)) for n in columns if n not in own}
                    for name in added.keys() & numeric:
                        added[name] = parse_numbers(added[name], self, before)
                    yield Columns({name: frame[name] for name in own} | added, len(frame))
                    before += len(frame)

    def head(self) -> Frame:
        return self._head

    def place(self, row: int, column: str) -> str:
        rest = row
        for part in self._parts:
            rows = sum(map(len, part.frames(part.columns[:1])))
            if rest <= rows:
                return part.place(rest, column)
            rest -= rows
        return super().place(row, column)

    @cached_property
    def _head(self) -> pl.DataFrame:
        heads: list[pl.DataFrame] = []
        for at, part in enumerate(self._parts):
            head = part.head()
            columns = {
                name: as_series(name, head[name])
                if name in part.columns
                else self._constant(name, at, len(head))
                for name in self.columns
            }
            heads.append(pl.DataFrame(columns))
            if sum(map(len, heads)) >= HEAD_ROWS:
                break
        filled = [head for head in heads if len(head)] or heads
        try:
            return pl.concat(filled, how="vertical_relaxed").head(HEAD_ROWS)
        except pl.exceptions.PolarsError:
            # A column of lists is text in a part where it is empty.
            return max(filled, key=len)

    def _originals(self, flat: bool) -> Iterator[pl.DataFrame]:
        sources = [part.originals.frames for part in self._parts if part.originals]
        with self._folder.reading():
            firsts = (frame.clear() for frames in sources for frame in islice(frames(flat), 1))
            empty = pl.concat(firsts, how="diagonal_relaxed")
            added = [name for name in self._partitions if name not in empty]
            for at, frames in enumerate(sources):
                for frame in frames(flat):
                    whole = pl.concat([empty, frame], how="diagonal_relaxed")
                    yield whole.hstack([self._constant(name, at, len(frame)) for name in added])

    def _constant(self, name: str, part: int, rows: int) -> pl.Series:
        value = self._partitions[name][part] if name in self._partitions else None
        return pl.repeat(value, rows, dtype=pl.String, eager=True).alias(name)


def open_folder(folder: File, open_part: Callable[[File], Table], *, is_log: bool = False) -> Table:
    """The files of a log, such as one for each day, may have any names."""
    with folder.reading():
        found = data_files(folder.path, folder.name)
        parquet = [path for path in found if is_parquet(folder.path / path)]
    paths = parquet or list(found if is_log else filter(is_part, found))
    if not paths:
        # Files with names of their own may well be different models.
        others = f" It holds {listed([quoted(str(path)) for path in found])}." if found else ""
        runs = f" If each is a training run, pass {option('run_per_file', True)}."
        masks = " If it holds images of masks, stack them in one .npy file."
        hint = runs if len(found) > 1 else "" if found else masks
        raise InputError(
            f"{folder.name} is a folder without .parquet files, or parts named like "
            f"part-0.csv.{others} Name a file.{hint}"
        )
    table = open_parquet_parts(folder, paths) if parquet else _opened(folder, paths, open_part)
    if skipped := sorted(map(str, set(found) - set(paths))):
        table.notes += (
            f"Read {counted(len(paths), 'part')} of {folder.name}, "
            f"and not {listed(list(map(quoted, skipped)))}.",
        )
    return table


def _opened(folder: File, paths: Sequence[Path], open_part: Callable[[File], Table]) -> Table:
    files = {path: File(folder.path / path, folder.encoding) for path in paths}
    for path, file in files.items():
        file.name = visible(str(folder.name / path))
    filled = {path: file for path, file in files.items() if not file.is_empty()}
    if not filled:
        raise InputError(f"{folder.name} has no rows: all its parts are empty.")
    return FolderTable(folder, list(filled), list(map(open_part, filled.values())))
