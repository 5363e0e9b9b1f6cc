"""Delimited text, JSON, JSON Lines, xlsx and Parquet, each as rows of text."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import chardet
import pandas as pd

from garbench import InputError
from garbench_builtin.datasets.sheets.words import key_of

MAX_ROWS = 5_000_000
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
NAME_THE_ENCODING = (
    'Save it as "CSV UTF-8", or add --set dataset.encoding=NAME. Excel writes cp1252 in Western '
    "Europe and the Americas, cp1250 in Poland, cp1251 in Russia, cp932 in Japan, gbk in China and "
    "cp949 in Korea."
)
BETWEEN_RECORDS = r"(?:[\s,\ufeff\x1a]+|(?:#|//).*)*+"
ONE_ROW_EACH = ("annotations", "annotations.result")  # the lists that Label Studio nests votes in

Row = tuple[int, list[str]]
"""Its number in a spreadsheet, and its cells. The keys of records are row 0."""


class Grid(NamedTuple):
    """One way to see a file: a worksheet, or the text split at one delimiter."""

    rows: Iterator[Row]
    encoding: str | None = None
    delimiter: str | None = None
    worksheet: str | None = None


def open_grids(path: Path, encoding: str | None) -> list[Grid]:
    """The content decides the format, since extensions are often wrong."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
        if not magic:
            raise ValueError("it is empty")
        if magic == b"PK\x03\x04":
            return _worksheets(path)
        return _parquet(path) if magic == b"PAR1" else _text(path.read_bytes(), encoding)
    except UnicodeError as error:
        raise InputError(f"{path} is not text in a known encoding. {NAME_THE_ENCODING}") from error
    except Exception as error:  # each library has its own
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(f"Cannot read {path} as CSV, JSON, xlsx or Parquet: {cause}.") from error


def _check_length(rows: int) -> None:
    if rows > MAX_ROWS + 1:
        raise ValueError(f"it has more than the limit of {MAX_ROWS:,} rows")


def _text(data: bytes, given: str | None) -> list[Grid]:
    found = chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS)["encoding"]
    text = io.TextIOWrapper(io.BytesIO(data), encoding := given or found).read()
    _check_length(text.count("\n"))
    if re.match(BETWEEN_RECORDS + r"(?:\{|\[\s*[{\"])", text):
        return [Grid(_rows_of(list(_json_records(text))), encoding)]
    csv.field_size_limit(2**31 - 1)  # tools put whole pictures in a cell
    # The last row is then blank, unless a quote is still open.
    lines = [line + "\n" for line in [*text.split("\n"), ""]]
    readers = {mark: csv.reader(lines, delimiter=mark, skipinitialspace=True) for mark in ",;\t|"}
    return [Grid(enumerate(reader, 1), encoding, mark) for mark, reader in readers.items()]


def _worksheets(path: Path) -> list[Grid]:
    # openpyxl's warnings concern styles, not values.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        tabs = pd.read_excel(file, None, header=None, dtype=object, na_filter=False)
    rows = {title: tab.map(_as_text).to_numpy().tolist() for title, tab in tabs.items()}
    return [Grid(enumerate(rows[title], 1), worksheet=title) for title in tabs]


def _parquet(path: Path) -> list[Grid]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        _check_length(file.metadata.num_rows)
        pixels = ("BYTE_ARRAY", "NONE")  # often gigabytes
        wanted = [c.path for c in file.schema if (c.physical_type, c.logical_type.type) != pixels]
        return [Grid(_rows_of(file.read(wanted).to_pylist()))]


def _json_records(text: str) -> Iterator[Any]:
    """Of one array, or of objects that follow each other."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            raise json.JSONDecodeError("a key is given twice", text, end)
        return record

    # Whole numbers stay text, which pandas would round in a column that has gaps.
    decoder, end = json.JSONDecoder(object_pairs_hook=without_repeats, parse_int=str), 0
    gap = re.compile(BETWEEN_RECORDS)
    while (between := gap.match(text, end)) and (end := between.end()) < len(text):
        value, end = decoder.raw_decode(text, end)
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise json.JSONDecodeError('write objects, such as {"ranking": [...]}', text, end)
            yield record


def _rows_of(records: list[Any]) -> Iterator[Row]:
    """A nested key becomes a column `outer.inner`."""
    frame = pd.json_normalize(records)
    for name in ONE_ROW_EACH:
        if name in frame:
            frame = frame.explode(name)
            rows: list[Any] = frame.to_dict("records")
            frame = pd.json_normalize(rows).set_axis(frame.index)
    frame, first_spelling = frame.dropna(axis=1, how="all").map(_as_text), dict[str, str]()
    for name in list(frame.columns):
        same = first_spelling.setdefault(key_of(name), name)
        if same != name and not ((frame[same] != "") & (frame[name] != "")).any():
            frame[same] += frame.pop(name)
    return zip([0, *frame.index + 1], [list(frame), *frame.to_numpy().tolist()], strict=True)


def _as_text(value: Any) -> str:
    match value:
        case float() if value.is_integer():
            return str(int(value))
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None or value != value else str(value)
