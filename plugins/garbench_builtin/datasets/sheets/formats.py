"""Delimited text, JSON Lines and xlsx, each as numbered rows of text."""

import csv
import json
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from garbench import InputError
from garbench_builtin.datasets.sheets.header import key_of
from garbench_builtin.datasets.sheets.text import MAX_ROWS, TextFile, too_many_rows

Rows = Iterator[tuple[int, list[str]]]

DELIMITERS = ",;\t|"
ZIP = b"PK\x03\x04"
OTHER_FORMATS = {b"\xd0\xcf\x11\xe0": "an xls or encrypted workbook", b"PAR1": "a Parquet file"}


class Grid(NamedTuple):
    """One way to see a file as rows: a worksheet, or the text split at one delimiter."""

    source: str
    """What messages call it."""
    rows: Rows
    delimiter: str | None = None
    worksheet: str | None = None


@contextmanager
def open_grids(path: Path) -> Iterator[list[Grid]]:
    """The ways to see a file. Its content decides its format, since extensions are often wrong."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not magic:
        raise InputError(f"{path} is empty.")
    if magic in OTHER_FORMATS:
        raise InputError(f"{path} is {OTHER_FORMATS[magic]}. Save it as CSV or plain xlsx.")
    if magic == ZIP:
        with _worksheets(path) as grids:
            yield grids
        return
    text = TextFile(path)
    if _is_json(text):
        yield [Grid(str(path), _json_rows(text))]
    else:
        yield [Grid(str(path), _delimited_rows(text, mark), mark) for mark in DELIMITERS]


def _delimited_rows(text: TextFile, delimiter: str) -> Rows:
    lines: list[str] = []

    def remembered(file: Iterable[str]) -> Iterator[str]:
        for line in file:
            lines.append(line)
            yield line

    with text.open() as file:
        reader = csv.reader(remembered(file), delimiter=delimiter, skipinitialspace=True)
        number = 1
        try:
            for cells in reader:
                # An open quote swallows the rows below it, perhaps into a column that nobody reads.
                if len(lines) > 1 and (
                    _unclosed(lines, delimiter) or _swallows_rows(cells, delimiter)
                ):
                    raise csv.Error("a quoted cell runs on over the rows below")
                lines.clear()
                yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{text.path}, row {number}: {error}. Close its quote.") from error


def _unclosed(lines: list[str], delimiter: str) -> bool:
    """Whether a row's quote runs to the end of the file, or into the middle of another cell."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell continues on lines that all have as many cells as a row."""
    later_lines = [line for cell in cells for line in cell.split("\n")[1:] if line]
    counts = [line.count(delimiter) for line in later_lines]
    return len(cells) > 2 and min(counts, default=0) >= len(cells) - 1


def _is_json(text: TextFile) -> bool:
    with text.open() as file:
        lines = (line for line in file.read(1 << 16).splitlines() if not _is_comment(line))
    return "".join("".join(lines).split()).startswith(("{", "[{", '["'))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "//"))


def _json_rows(text: TextFile) -> Rows:
    # Two passes, since a key such as "tie" may first appear on the last line.
    keys = {name: None for _, record in _json_records(text) for name in record}
    header = {key_of(name): name for name in reversed(keys)}
    column_of = {name: list(header)[::-1].index(key_of(name)) for name in keys}
    yield 1, list(header.values())[::-1]
    for number, record in _json_records(text):
        cells = [""] * len(header)
        for name, value in record.items():
            if cells[column_of[name]]:
                raise InputError(f"{text.path}, row {number}: two keys mean {name!r}. Keep one.")
            cells[column_of[name]] = _as_text(value)
        yield number, cells


def _json_records(text: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, record in _json_values(text):
        if not isinstance(record, dict):
            raise InputError(
                f"{text.path}, row {number}: expected an object, such as "
                '{"winner": "a.png", "loser": "b.png"} or {"ranking": ["a.png", "b.png"]}.'
            )
        yield number, record


def _json_values(text: TextFile) -> Iterator[tuple[int, object]]:
    """Each line's value; or each item, of a file that is one array of objects."""
    number = 0
    decode = json.JSONDecoder(object_pairs_hook=_without_repeated_keys).decode
    with text.open() as file:
        is_array = "".join(file.read(1 << 10).split()).startswith("[{")
        file.seek(0)
        try:
            if is_array:
                yield from enumerate(decode(file.read()), 1)
            for number, line in enumerate(file, 1):
                if line.strip() and not _is_comment(line):
                    yield number, decode(line.strip().lstrip("\ufeff").removesuffix(","))
        except ValueError as error:
            place = f"{text.path}, row {number or getattr(error, 'lineno', 1)}"
            cause = getattr(error, "msg", error)
            raise InputError(f"{place}: not one whole JSON object ({cause}).") from error


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return record


@contextmanager
def _worksheets(path: Path) -> Iterator[list[Grid]]:
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # They concern styles, not values.
        with _reading_workbook(path):
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(workbook):
            yield [
                Grid(f"{path}, sheet {tab.title!r}", _worksheet_rows(path, tab), None, tab.title)
                for tab in workbook.worksheets
            ]


def _worksheet_rows(path: Path, worksheet: Any) -> Rows:
    worksheet.reset_dimensions()  # Some programs state too small a range.
    with _reading_workbook(path):
        for number, values in enumerate(worksheet.iter_rows(values_only=True), 1):
            if number > MAX_ROWS + 1:
                raise too_many_rows(path)
            yield number, [_as_text(value) for value in values]


@contextmanager
def _reading_workbook(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each have their own.
        raise InputError(f"{path} is not a readable xlsx workbook: {error}") from error


def _as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case list() | dict():
            return json.dumps(value, ensure_ascii=False)
    return str(value)
