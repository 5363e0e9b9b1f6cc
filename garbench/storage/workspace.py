"""The workspace: one folder that holds everything garbench stores. It can be moved whole."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from pydantic import BaseModel

from garbench.core.errors import InputError
from garbench.storage import formats
from garbench.storage.files import DamagedFileError, read_record, within, write_record

DEFAULT_FOLDER, MARKER = "garbench-workspace", "workspace.json"
# In a job's folder.
WEIGHTS, GRID, TRACEBACK = "weights.safetensors", "samples.png", "traceback.txt"
ANY_KEY = "[0-9a-f]" * 16  # for `glob`: a workspace may share its folder with a user's own files
PLAIN_KEY = r"^[\w-]{1,64}$"


class NoWorkspaceError(InputError):
    """The folder is missing, or holds none."""


class _Marker(BaseModel):
    pass


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, folder: str | Path | None = None, *, create: bool = True) -> "Workspace":
        workspace = cls(root := workspace_folder(folder))
        try:
            try:
                read_record(root / MARKER, formats.WORKSPACE, _Marker)  # refuses a later format
            except DamagedFileError:
                signs = (MARKER, f"jobs/{ANY_KEY}", f"results/{ANY_KEY}")
                if not (create or any(any(root.glob(sign)) for sign in signs)):
                    raise NoWorkspaceError(
                        f"There is no workspace at {root}. Run `garbench run` first, or name "
                        "one with --workspace."
                    ) from None
                write_record(root / MARKER, formats.WORKSPACE, _Marker())
        except OSError as error:
            raise InputError(f"Cannot use {root} as the workspace: {error.strerror}.") from error
        workspace._take_scores_out_of_the_cache()
        return workspace

    @property
    def cache(self) -> Path:
        """Decoded images, and a note of what MLflow holds. Safe to delete."""
        return self.root / "cache"

    @property
    def database(self) -> Path:
        return self.root / "mlflow.db"

    def job(self, key: str) -> Path:
        return self.path("jobs", key)

    def ranker(self, key: str) -> Path:
        return self.path("rankers", key, suffix=".safetensors")

    def base(self, key: str) -> Path:
        return self.path("bases", key, suffix=".safetensors")

    def task(self, key: str) -> Path:
        return self.path("tasks", key, suffix=".safetensors")

    def measured(self, network: str) -> Path:
        """A ranker's or encoder's outputs for the real images.

        They are no cache: on another machine a last digit may differ, and it can decide which
        pairs clear a margin or which images are the reference.
        """
        return self.path("measured", network)

    def path(self, folder: str, *keys: str, suffix: str = "") -> Path:
        """Keys may come from someone else's files, so none is trusted to be a plain name."""
        for key in keys:
            if not re.fullmatch(PLAIN_KEY, str(key)):
                raise DamagedFileError(f"{key!r} is not a key")
        return within(self.root / folder, "/".join(keys) + suffix)

    def _take_scores_out_of_the_cache(self) -> None:
        """The first release kept them there."""
        for old in self.cache.glob(f"measured/{ANY_KEY}/*.safetensors"):
            with suppress(OSError, DamagedFileError, InputError):  # as when it is read-only
                new = self.measured(old.parent.name) / old.name
                new.parent.mkdir(parents=True, exist_ok=True)
                if not new.exists():
                    shutil.move(within(self.cache, str(old.relative_to(self.cache))), new)


def workspace_folder(folder: str | Path | None = None) -> Path:
    chosen = folder or os.environ.get("GARBENCH_WORKSPACE") or DEFAULT_FOLDER
    return Path(chosen).expanduser().resolve()


def data_folder(folder: str | Path | None = None) -> Path:
    chosen = folder or os.environ.get("GARBENCH_DATA") or platformdirs.user_data_dir("garbench")
    return Path(chosen).expanduser().resolve()
