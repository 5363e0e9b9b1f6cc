"""Downloads a dataset's files. Each appears whole and checked, or not at all."""

import sys
import tempfile
from pathlib import Path

import pooch
from filelock import FileLock

from garbench.core.errors import DISK_ERRORS, InputError, describe, writing_to
from garbench.interfaces.dataset import Download
from garbench.storage.archives import unpack


def fetch(download: Download, folder: Path) -> bool:
    """Put one download into the dataset's folder. False if it was there already."""
    target = folder / download.provides
    if _present(download, target):
        return False
    with writing_to(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        # Staged beside the target, so that the last move is atomic.
        with (
            FileLock(folder / ".fetch.lock"),
            tempfile.TemporaryDirectory(prefix=".fetch-", dir=folder) as staging,
        ):
            if _present(download, target):  # another process has just fetched it
                return False
            _from_any_mirror(download, Path(staging), target).replace(target)
    return True


def _present(download: Download, target: Path) -> bool:
    if target.is_dir():
        return any(target.iterdir())
    # An archive's checksum says nothing of what came out of it.
    return target.is_file() and (download.unpack or _matches(target, download.checksum))


def _from_any_mirror(download: Download, staging: Path, target: Path) -> Path:
    failures = []
    for index, url in enumerate(download.urls):
        file = staging / f"{index}.download"
        try:
            pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=2**16)(url, file, None)
            if not _matches(file, download.checksum):
                raise InputError(f"the file does not have the checksum {download.checksum}")
            if download.unpack:
                return unpack(file, download.provides, staging / str(index))
        except (OSError, InputError) as error:  # network errors are OSErrors too
            if getattr(error, "errno", None) in DISK_ERRORS:  # no other mirror would help
                raise
            failures.append(f"\n  {url}: {describe(error)}")
        else:
            return file
    raise InputError(
        f"Could not fetch {download.provides}:{''.join(failures)}\n"
        f"If you can get it another way, put it at {target}."
    )


def _matches(file: Path, checksum: str | None) -> bool:
    if checksum is None:
        return True
    algorithm, _, expected = checksum.lower().rpartition(":")
    return bool(pooch.file_hash(str(file), algorithm or "sha256") == expected)
