"""The workspace: one folder that holds everything garbench stores. It can be moved whole."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from garbench.errors import InputError
from garbench.storage.files import DamagedFileError, read_json, write_json

DEFAULT_FOLDER = "garbench-workspace"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, folder: str | Path | None = None, *, create: bool = True) -> "Workspace":
        root = Path(folder or os.environ.get("GARBENCH_WORKSPACE") or DEFAULT_FOLDER)
        root = root.expanduser().resolve()
        marker = root / "workspace.json"
        try:
            try:
                read_json(marker)  # refuses a format from the future
            except DamagedFileError:
                if not create and not marker.exists():
                    raise InputError(
                        f"There is no workspace at {root}. Run `garbench run` first, or name "
                        "one with --workspace."
                    ) from None
                write_json(marker, {})
        except OSError as error:
            raise InputError(f"Cannot use {root} as the workspace: {error.strerror}.") from error
        return cls(root)

    @property
    def cache(self) -> Path:
        """Decoded images, features and scores. Safe to delete."""
        return self.root / "cache"

    def job(self, key: str) -> Path:
        return self.root / "jobs" / key

    def ranker(self, key: str) -> Path:
        return self.root / "rankers" / f"{key}.safetensors"

    def task(self, key: str) -> Path:
        return self.root / "tasks" / f"{key}.safetensors"


def data_folder(folder: str | Path | None = None) -> Path:
    chosen = folder or os.environ.get("GARBENCH_DATA") or platformdirs.user_data_dir("garbench")
    return Path(chosen).expanduser().resolve()
