"""Downloads a dataset's files. Each appears whole and checked, or not at all."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import pooch
from filelock import FileLock

from garbench.core.errors import DISK_ERRORS, InputError, describe, writing_to
from garbench.interfaces.dataset import Download
from garbench.storage.archives import unpack

Report = Callable[[int, int | None], None]
"""Told how many bytes have arrived, and how many will if the server says."""

CHUNK_BYTES = 2**16


def fetch(download: Download, folder: Path, report: Report = lambda done, total: None) -> bool:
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
            _from_any_mirror(download, Path(staging), target, report).replace(target)
    return True


def _present(download: Download, target: Path) -> bool:
    if target.is_dir():
        return any(target.iterdir())
    # An archive's checksum says nothing of what came out of it.
    return target.is_file() and (download.unpack or _matches(target, download.checksum))


def _from_any_mirror(download: Download, staging: Path, target: Path, report: Report) -> Path:
    failures = []
    for index, url in enumerate(download.urls):
        file = staging / f"{index}.download"
        try:
            downloader = pooch.HTTPDownloader(progressbar=_Meter(report), chunk_size=CHUNK_BYTES)
            downloader(url, file, None)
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


class _Meter:
    """The part of tqdm's interface that pooch calls."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.done = self.total = 0

    def update(self, count: int) -> None:
        self.done += count
        if count:
            self.report(min(self.done, self.total or self.done), self.total or None)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
