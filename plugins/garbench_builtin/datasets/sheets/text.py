"""Opening a text file whose encoding nobody stated."""

import codecs
from pathlib import Path
from typing import TextIO

from garbench import InputError

MAX_ROWS = 5_000_000

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def too_many_rows(source: object) -> InputError:
    return InputError(f"{source} has more than the limit of {MAX_ROWS:,} rows.")


class TextFile:
    """A text file that can be read many times. One that is too long is refused before parsing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        for self.encoding in _likely_encodings(path):
            try:
                self._check_length()
            except UnicodeError:
                continue
            return
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8 CSV, or xlsx.")

    def open(self) -> TextIO:
        return self.path.open(encoding=self.encoding)

    def _check_length(self) -> None:
        lines = 0
        with self.open() as file:
            while chunk := file.read(1 << 20):
                lines += chunk.count("\n")
                if lines > MAX_ROWS + 1:
                    raise too_many_rows(self.path)


def _likely_encodings(path: Path) -> tuple[str, ...]:
    with path.open("rb") as file:
        start = file.read(256)
    for mark, encoding in MARKS.items():
        if start.startswith(mark):
            return (encoding,)
    # Without a mark, UTF-16 shows by the zero that accompanies each ASCII character.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if even + odd > len(start) / 4:
        return ("utf-16-be" if even > odd else "utf-16-le",)
    return ("utf-8", "cp1252")
