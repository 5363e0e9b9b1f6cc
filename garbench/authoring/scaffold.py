"""Writes a new plugin package from the templates."""

import keyword
import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

import garbench
from garbench.core.errors import InputError, writing_to
from garbench.planning.registry import KINDS, installed

_DESTINATIONS = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "hooks.py": "$module/__init__.py",
    "method.py": "$module/method.py",
    "test.py": "tests/test_$identifier.py",
}


def write_package(name: str, folder: Path, aligner: bool = False) -> Path:
    """Returns the method's file. It never replaces anything."""
    words = _words(name) | {"flags": run_flags(aligner)}
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Choose another folder with --out.")
    with writing_to(folder):
        for template, destination in _DESTINATIONS.items():
            template = "aligner.py" if aligner and template == "method.py" else template
            text = (files("garbench.authoring") / "templates" / f"{template}.txt").read_text(
                "utf-8"
            )
            path = folder / Template(destination).substitute(words)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(words), "utf-8")
    return folder / words["module"] / "method.py"


def run_flags(aligner: bool) -> str:
    return f" --base {installed().conventions('smoke').base}" * aligner


def _words(name: str) -> dict[str, str]:
    """The name in each form that the templates need."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise InputError(
            f"Bad name {name!r}: start with a letter, and use lower-case letters, digits, - and _, "
            "as in my-method."
        )
    identifier = name.replace("-", "_")
    module, class_name = f"garbench_{identifier}", identifier.title().replace("_", "")
    if taken := installed().plugins["method"].get(name):
        raise InputError(f"The method {name} already comes from {installed().package(taken)}.")
    if name in KINDS or find_spec(module):
        raise InputError(f"The name {name} is taken. Choose another.")
    if keyword.iskeyword(class_name) or class_name in (
        "Annotated",
        "Field",
        "Tensor",
        *dir(garbench),
    ):
        class_name += "Method"
    return {"name": name, "identifier": identifier, "module": module, "Class": class_name}
