"""Fingerprints of the code that a class or module runs, so that edited code runs anew.

Comments, docstrings and layout do not count. Libraries do not either: runs record their versions.
"""

import ast
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from garbench.storage.digest import digest

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def fingerprint(*subjects: type | ModuleType, alone: bool = False) -> str:
    """Covers their modules and, unless `alone`, what those import from their own package or from
    loose files.
    """
    interactive: dict[str, str] = {}
    modules: set[str] = set()
    for subject in subjects:
        if isinstance(subject, ModuleType):
            modules.add(subject.__name__)
        else:
            _visit_object(subject, interactive, modules)
    packages = {"garbench"} | {name.partition(".")[0] for name in modules}
    sources: dict[str, str] = {}
    while modules:
        name = modules.pop()
        if name not in sources and (path := _source_file(name)):
            sources[name], imports = _parse(name, path)
            if not alone:
                modules |= {found for found in _resolve(imports) if _is_followed(found, packages)}
    return digest(sources, interactive)


def _visit_object(subject: object, interactive: dict[str, str], modules: set[str]) -> None:
    """Sort a class or function into `modules`, or if it was typed in, hash its bytecode."""
    if not isinstance(subject, type | FunctionType):
        return
    if subject.__module__ != "__main__" and _source_file(subject.__module__):
        top = subject.__module__.partition(".")[0]
        if hasattr(subject, "Options") or _is_followed(subject.__module__, {"garbench"}):
            modules.add(subject.__module__)
        bases = subject.__bases__ if isinstance(subject, type) and top != "torch" else ()
        for base in bases:
            _visit_object(base, interactive, modules)
        return
    if subject.__module__ == "builtins" or subject.__qualname__ in interactive:
        return
    interactive[subject.__qualname__] = ""  # marks it as visited, in case it refers to itself
    if isinstance(subject, type):
        members = {k: v for k, v in vars(subject).items() if k != "__doc__"}
        text, referred = "", [*subject.__bases__, *map(_unwrapped, members.values())]
    else:
        codes = list(_code_objects(subject.__code__))
        text = repr([(c.co_code, c.co_names, _constants(c)) for c in codes])
        members = {name: subject.__globals__.get(name) for c in codes for name in c.co_names}
        members |= inspect.getclosurevars(subject).nonlocals
        members["defaults"] = (subject.__defaults__, subject.__kwdefaults__)
        referred = list(members.values())
    plain = sorted((name, repr(value)) for name, value in members.items() if _is_plain(value))
    interactive[subject.__qualname__] = text + repr(plain)
    for other in referred:
        _visit_object(other, interactive, modules)


def _unwrapped(member: object) -> object:
    return getattr(member, "__func__", None) or getattr(member, "fget", None) or member


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    if isinstance(value, dict):
        return _is_plain(list(value.items()))
    return value is None or isinstance(value, bool | int | float | str)


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _constants(code: CodeType) -> list[object]:
    values = [value for value in code.co_consts if not isinstance(value, CodeType)]
    return [sorted(map(repr, v)) if isinstance(v, frozenset) else v for v in values]


def _source_file(module: str) -> Path | None:
    try:
        file = getattr(sys.modules.get(module), "__file__", None)
        file = file or getattr(find_spec(module), "origin", None)
    except (ImportError, ValueError):
        return None
    return Path(file) if file and file.endswith(".py") and Path(file).exists() else None


def _is_followed(module: str, packages: set[str]) -> bool:
    top = module.partition(".")[0]
    if module in ("garbench", "garbench.errors") or top in sys.stdlib_module_names:
        return False
    if top in packages:
        return True
    path = _source_file(top)
    return path is not None and not _LIBRARY_FOLDERS & set(path.parts)


def _resolve(imports: list[tuple[str, str | None]]) -> Iterator[str]:
    """The modules behind import statements, looking through packages that only re-export."""
    for module, name in imports:
        yield module
        if name:
            member = getattr(sys.modules.get(module), name, None)
            if isinstance(member, ModuleType):
                yield member.__name__
            elif isinstance(member, type | FunctionType):
                yield member.__module__
            elif member is None:
                yield f"{module}.{name}"  # perhaps a submodule that is imported late


@cache  # what runs is the file as it was imported, whatever is saved later
def _parse(module: str, path: Path) -> tuple[str, list[tuple[str, str | None]]]:
    tree = ast.parse(path.read_bytes())
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    imports: list[tuple[str, str | None]] = []
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_inert(statement)]
        if isinstance(node, ast.Import):
            imports += [(alias.name, None) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            imports += [(source, alias.name) for alias in node.names]
    return digest(ast.unparse(tree)), imports


def _is_inert(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return ast.unparse(statement.test).removeprefix("typing.") == "TYPE_CHECKING"
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
