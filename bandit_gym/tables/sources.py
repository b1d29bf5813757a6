"""Opens a file or a data frame as a sheet. A file's ending says what it is."""

import bz2
import gzip
import importlib.util
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import pandas as pd

from bandit_gym import checks
from bandit_gym.tables import workbooks
from bandit_gym.tables.choices import Choices, OneSource, OtherFrame, Source, option
from bandit_gym.tables.csv_sheet import CsvSheet, Likeness
from bandit_gym.tables.sheet import FrameSheet, Sheet, StackedSheet, check_size

MAX_FILE_BYTES = 2_000_000_000
MAX_PIPE_BYTES = 200_000_000
# A workbook of this size has some 20 million cells, and takes minutes to open.
MAX_WORKBOOK_BYTES = 100_000_000
_NOT_TEXT = 'the file is not UTF-8 text, and does not end in .xlsx or .parquet; save it as "CSV UTF-8"'


def open_sheet(source: Source, choices: Choices, likeness: Likeness) -> Sheet:
    if isinstance(source, str) or not isinstance(source, Mapping | Sequence):
        return _one(source, choices, likeness)
    by_name = {str(name): part for name, part in source.items()} if isinstance(source, Mapping) else _named(source)
    if not by_name:
        raise ValueError("there is no file to read")
    sheets = {}
    for name, part in by_name.items():
        try:
            sheets[name] = _one(part, choices, likeness)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    stack = StackedSheet(sheets, choices.named)
    if "arm" not in choices.named and (isinstance(source, Mapping) or not stack.header.candidates("arm")):
        stack.header = replace(stack.header, named={**choices.named, "arm": "file"})
    return stack


def _named(files: Sequence[OneSource]) -> dict[str, OneSource]:
    paths = [Path(file) for file in files if isinstance(file, str | os.PathLike)]
    if len(paths) < len(files):
        raise ValueError("give several data frames in a dict, by the name of each one's arm")
    names = [(path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path).stem for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    if len(set(names)) < len(names):
        raise ValueError("a file is given twice")
    return dict(zip(names, files, strict=True))


def _one(source: OneSource, choices: Choices, likeness: Likeness) -> Sheet:
    if isinstance(source, pd.DataFrame):
        return FrameSheet(source, choices.named)
    if isinstance(source, OtherFrame):
        _need("pyarrow", "a polars data frame")
        return FrameSheet(source.to_pandas(), choices.named)
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"the data must be the path of a file, or a data frame, got {checks.shown(source)}")
    path = Path(source)
    ending = path.suffix.lower()
    if ending in (".xlsx", ".xlsm"):
        _need("openpyxl", "a workbook")
        sheet = CsvSheet(workbooks.as_csv(_content(path, MAX_WORKBOOK_BYTES), choices.sheet), choices.named, likeness)
        sheet.hides_percent_signs = True
        return sheet
    if choices.sheet is not None:
        raise ValueError(f"{option('sheet')} is for a workbook, and this file does not end in .xlsx")
    content = _content(path, MAX_FILE_BYTES)
    if ending in (".parquet", ".pq"):
        return FrameSheet(_parquet(content), choices.named)
    return CsvSheet(_utf8(_unpacked(content, ending) if ending in _UNPACKERS else content), choices.named, likeness)


def _parquet(content: bytes) -> pd.DataFrame:
    _need("pyarrow", "a Parquet file")
    # Imported late, since it is optional.
    from pyarrow import parquet

    # A small file can hold billions of equal rows.
    stated = parquet.read_metadata(io.BytesIO(content))
    check_size(stated.num_rows, stated.num_columns)
    # With NumPy's types, one blank would round a column of long ids.
    return pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")


def _need(package: str, what: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise ImportError(f"reading {what} needs {package}: pip install {package}")


def _content(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        limit = limit if size else min(limit, MAX_PIPE_BYTES)
        _check_bytes(size, limit)
        content = file.read(size or limit + 1)
    _check_bytes(len(content), limit)
    return content


def _check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"the file is larger than the limit of {limit // 10**6:,} MB")


def _utf8(content: bytes) -> bytes:
    if b"\0" in content:
        raise ValueError(_NOT_TEXT)
    try:
        return content if content.isascii() else content.decode("utf-8-sig").encode()
    except UnicodeDecodeError:
        raise ValueError(_NOT_TEXT) from None


def _only_member(packed: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(packed)
    # A Mac adds a folder of its own to every archive.
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if len(members) != 1:
        raise ValueError(f"the archive must hold one CSV file, and it holds {checks.shown(members)}")
    return archive.open(members[0])


_UNPACKERS: dict[str, Callable[[IO[bytes]], IO[bytes] | io.BufferedIOBase]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def _unpacked(content: bytes, ending: str) -> bytes:
    unpacked = io.BytesIO()
    try:
        with _UNPACKERS[ending](io.BytesIO(content)) as stream:
            while piece := stream.read(io.DEFAULT_BUFFER_SIZE * 1024):
                _check_bytes(unpacked.tell() + unpacked.write(piece), MAX_FILE_BYTES)
    # zipfile raises a RuntimeError for a password, and for a kind of compression that it lacks.
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise ValueError(f"the file cannot be unpacked as {ending}: {error}") from None
    return unpacked.getvalue()
