"""Delimited text, JSON, JSON Lines, xlsx and Parquet, each as a frame of text."""

import csv
import io
import json
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import chardet
import pandas as pd

from garbench import InputError, warn
from garbench_builtin.datasets.sheets.words import key_of

MAX_ROWS, TOP_ROWS = 5_000_000, 100
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
NAME_THE_ENCODING = (
    'Save it as "CSV UTF-8", or add --set dataset.encoding=NAME. Excel writes cp1252 in Western '
    "Europe and the Americas, cp1250 in Poland, cp1251 in Russia, cp932 in Japan, gbk in China and "
    "cp949 in Korea."
)
BETWEEN_RECORDS = re.compile(r"(?:[\s,\ufeff\x1a]+|(?:#|//).*)*")
ONE_ROW_EACH = ("annotations", "annotations.result")  # the lists that Label Studio nests votes in


class Grid(NamedTuple):
    """One way to see a file: a worksheet, or the text split at one delimiter."""

    source: str
    top: list[tuple[int, list[str]]]
    """The rows that may be its header, each with its number."""
    whole: Callable[[], pd.DataFrame]
    """Indexed by row number."""
    delimiter: str | None = None
    worksheet: str | None = None
    guessed: bool = False
    """Whether it was taken for Windows-1252, which its bytes cannot prove."""


def open_grids(path: Path, encoding: str | None) -> list[Grid]:
    """The content decides the format, since extensions are often wrong."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not magic:
        raise InputError(f"{path} is empty.")
    readers = {b"PK\x03\x04": (_worksheets, "xlsx workbook"), b"PAR1": (_parquet, "Parquet file")}
    as_text = partial(_text, encoding=encoding), "CSV, JSON, xlsx or Parquet file"
    read, kind = readers.get(magic, as_text)
    try:
        return list(read(path))
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f"{path} is not text in a known encoding. {NAME_THE_ENCODING}") from error
    except Exception as error:  # each library has its own
        raise InputError(f"{path} is not a readable {kind}: {error}") from error


def _check_length(path: Path, rows: int) -> None:
    if rows > MAX_ROWS + 1:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")


def _text(path: Path, encoding: str | None) -> Iterator[Grid]:
    data = path.read_bytes()
    found = chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS)["encoding"]
    text = io.TextIOWrapper(io.BytesIO(data), encoding or found).read()
    if guessed := not encoding and found == "Windows-1252" and not text.isascii():
        warn(f"{path} is not Unicode, so its encoding is taken to be Windows-1252.")
    _check_length(path, text.count("\n"))
    if re.match(r"\{|\[\s*[{\"]", text[_next_record(text, 0) :][:4096]):
        yield _of_records(path, list(_json_records(path, text)))._replace(guessed=guessed)
        return
    for mark in ",;\t|":
        lines = text[: 1 << 17].splitlines(keepends=True)  # within csv's limit on a cell
        rows = csv.reader(lines, delimiter=mark, skipinitialspace=True)
        top = list(zip(range(1, TOP_ROWS + 1), rows, strict=False))
        width = max((len(cells) for _, cells in top), default=0) + 2  # room for stray cells
        whole = partial(_delimited, path, text, mark, width)
        yield Grid(str(path), top, whole, mark, guessed=guessed)


def _delimited(path: Path, text: str, mark: str, width: int) -> pd.DataFrame:
    # Under a header of its own, pandas takes rows of any length.
    numbered = io.BytesIO(f"{mark.join(map(str, range(width)))}\n{text}".encode())
    as_it_is: Any = {"dtype": object, "na_filter": False, "skip_blank_lines": False}
    try:
        frame: pd.DataFrame = pd.read_csv(
            numbered,
            sep=mark,
            usecols=range(width),
            index_col=False,
            skipinitialspace=True,
            **as_it_is,
        )
    except pd.errors.ParserError as error:
        row = re.search(r"EOF inside string starting at row (\d+)", str(error))
        cause = row and f"row {row[1]}: a quoted cell runs on over the rows below. Close its quote."
        raise InputError(f"{path}, {cause or error}") from error
    return frame.set_axis(frame.index + 1)


def _worksheets(path: Path) -> Iterator[Grid]:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # they concern styles, not values
        tabs = pd.read_excel(
            file, None, header=None, dtype=object, na_filter=False, nrows=MAX_ROWS + 2
        )
    for title, tab in tabs.items():
        _check_length(path, len(tab))
        frame = tab.map(_as_text).set_axis(tab.index + 1)
        top = list(enumerate(frame[:TOP_ROWS].to_numpy().tolist(), 1))
        yield Grid(f"{path}, sheet {title!r}", top, frame.copy, worksheet=title)


def _parquet(path: Path) -> Iterator[Grid]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        _check_length(path, file.metadata.num_rows)
        pixels = ("BYTE_ARRAY", "NONE")  # often gigabytes
        wanted = [c.path for c in file.schema if (c.physical_type, c.logical_type.type) != pixels]
        yield _of_records(path, file.read(wanted).to_pylist())


def _next_record(text: str, start: int) -> int:
    between = BETWEEN_RECORDS.match(text, start)
    return between.end() if between else start


def _json_records(path: Path, text: str) -> Iterator[Any]:
    """Of one array, or of objects that follow each other."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            raise json.JSONDecodeError("a key is given twice", text, start)
        return record

    decoder, start = json.JSONDecoder(object_pairs_hook=without_repeats), 0
    while (start := _next_record(text, start)) < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
            records = value if isinstance(value, list) else [value]
            if not all(isinstance(record, dict) for record in records):
                raise json.JSONDecodeError('such as {"ranking": ["a.png", "b.png"]}', text, start)
        except json.JSONDecodeError as error:
            cause = f"not one whole JSON object ({error.msg})"
            raise InputError(f"{path}, row {error.lineno}: {cause}.") from error
        yield from records
        start = end


def _of_records(path: Path, records: list[dict[str, Any]]) -> Grid:
    """A nested key becomes a column `outer.inner`."""
    frame = pd.DataFrame(records, index=range(1, len(records) + 1), dtype=object)
    for name in (waiting := list(frame.columns)):
        frame = frame.explode(name) if name in ONE_ROW_EACH else frame
        if any(isinstance(cell, dict) for cell in frame[name]):
            nested = [cell if isinstance(cell, dict) else {} for cell in frame[name]]
            inner = pd.DataFrame(nested, frame.index, dtype=object).add_prefix(f"{name}.")
            frame = frame.assign(**{str(key): inner[key].to_numpy() for key in inner})
            frame[name] = [None if isinstance(cell, dict) else cell for cell in frame[name]]
            waiting += list(inner.columns)
    frame, first_spelling = frame.dropna(axis=1, how="all").map(_as_text), dict[str, str]()
    for name in list(frame.columns):
        if (same := first_spelling.setdefault(key_of(name), name)) != name and not (
            (frame[same] != "") & (frame[name] != "")
        ).any():
            frame[same] += frame.pop(name)
    return Grid(str(path), [(0, list(frame.columns))], frame.copy)


def _as_text(value: Any) -> str:
    match value:
        case float() if value.is_integer():
            return str(int(value))
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None or value != value else str(value)
