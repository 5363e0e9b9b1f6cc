"""Unpacks zip and tar archives without trusting them."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from garbench.core.errors import InputError, describe
from garbench.storage.files import escapes


def unpack(archive: Path, wanted: str, into: Path) -> Path:
    """Unpack into a new folder, and return the file or folder `wanted`, however deep it lies."""
    into.mkdir()
    try:
        for name, content in _files(archive):
            if escapes(name):
                raise InputError(f"the archive would write outside its folder, to {name!r}")
            path = into.joinpath(*PureWindowsPath(name).parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            with content, path.open("wb") as file:
                shutil.copyfileobj(content, file)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"the archive is damaged ({describe(error)})") from error
    if found := sorted(into.rglob(wanted), key=lambda path: len(path.parts)):
        return found[0]
    held = ", ".join(sorted(path.name for path in into.iterdir())[:5]) or "nothing"
    raise InputError(f"the archive holds {held}, but no {wanted}")


def _files(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """The name and content of each plain file. No link is ever made, so none can be followed."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, content
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, zipped.open(entry)
    else:
        raise InputError("the file is not a zip or tar archive")
