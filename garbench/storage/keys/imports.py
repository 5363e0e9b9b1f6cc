"""Which files an import leads to. Nothing is imported, so what is already loaded cannot matter."""

import sys
from collections.abc import Collection, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from garbench.storage.keys.first_release import first_release

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def source_file(module: str) -> Path | None:
    if file := getattr(sys.modules.get(module), "__dict__", {}).get("__file__"):
        candidates = [Path(file)]
    else:
        top, *rest = module.split(".")
        try:
            spec = find_spec(top)
        except (ImportError, ValueError):
            spec = None
        if spec is None:
            return None
        stems = [Path(folder, *rest) for folder in spec.submodule_search_locations or ()]
        candidates = [stem / "__init__.py" for stem in stems]
        candidates += [s.with_suffix(".py") for s in stems] if rest else [Path(spec.origin or "")]
    return next((path for path in candidates if path.suffix == ".py" and path.is_file()), None)


def is_followed(module: str, packages: Collection[str] = ()) -> bool:
    """Whether it is garbench's, a plugin's, in one of `packages`, or outside every library."""
    top = module.partition(".")[0]
    if first_release(module):
        return True
    if top in sys.stdlib_module_names or top == "__main__":
        return False
    path = source_file(module)
    own = top in packages or top.partition("_")[0] == "garbench"
    return path is not None and (own or not _LIBRARY_FOLDERS & set(path.parts))


def modules_along(module: str, attributes: Sequence[str]) -> Iterator[str]:
    """The modules that `module.a.b` may pass through. Not all of them need exist."""
    yield module
    for attribute in attributes:
        release = first_release(module) if module == "garbench" else None
        module = (release.homes if release else {}).get(attribute, f"{module}.{attribute}")
        yield module
