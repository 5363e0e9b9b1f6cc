"""A module's source, as this process runs it: the file may have been saved again since."""

import ast
import gc
import inspect
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple

import psutil

from garbench.core.digest import digest
from garbench.core.errors import warn
from garbench.storage.keys.bytecode import bytecode_digest, nested
from garbench.storage.keys.imports import modules_along


class Source(NamedTuple):
    digest: str
    imports: frozenset[str]


class _Loaded(NamedTuple):
    spec: object
    """`importlib.reload` replaces it."""
    functions: list[CodeType]
    """A notebook's autoreload may replace only these."""
    source: Source


_loaded: dict[str, _Loaded] = {}
_reading = threading.RLock()  # jobs are packed for workers on several threads


def read_source(name: str, path: Path) -> Source:
    with _reading:
        return _read(name, path)


def _read(name: str, path: Path) -> Source:
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    saved = _parse(path.read_bytes(), package)
    if (module := sys.modules.get(name)) is None:
        return saved
    spec, known = module.__spec__, _loaded.get(name)
    functions = [code for code in _functions(module, name) if code.co_filename == str(path)]
    if known is None or known.spec is not spec or known.functions != functions:
        # Code that no file describes any more gets a key that nothing else will ever have.
        lost = _is_outdated(module, path, functions)
        source = saved._replace(digest=uuid.uuid4().hex) if lost else saved
        known = _loaded[name] = _Loaded(spec, functions, source)
    if known.source != saved:
        warn(f"{path} has changed since it was imported. Until a reload, the earlier code runs.")
    return known.source


@cache
def _parse(content: bytes, package: str) -> Source:
    try:
        tree = _syntax_tree(content)
    except (SyntaxError, ValueError):  # its import will say so, if it is ever imported
        return Source(digest(content.hex()), frozenset())
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_inert(statement)]
    return Source(digest(ast.unparse(tree)), frozenset(_imports(tree, package)))


def _syntax_tree(content: bytes) -> ast.Module:
    """Python 3.11 raises SystemError if a collection lets another parse start during this one."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return ast.parse(content)
    finally:
        if collecting:
            gc.enable()


def _is_inert(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If) and not statement.orelse:
        return ast.unparse(statement.test).removeprefix("typing.") == "TYPE_CHECKING"
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    bound: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                bound[alias.asname or top] = alias.name if alias.asname else top
                yield alias.name
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside any package
                module = resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    yield from modules_along(module, [alias.name])
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in bound:
            yield from modules_along(bound[ast.unparse(node.value)], [node.attr])


def _functions(owner: ModuleType | type, module: str, prefix: str = "") -> Iterator[CodeType]:
    for name, member in list(vars(owner).items()):
        if isinstance(member, type):
            if (member.__module__, member.__qualname__) == (module, prefix + name):
                yield from _functions(member, module, f"{prefix}{name}.")
            continue
        function = member.fget if isinstance(member, property) else member
        if isinstance(function, FunctionType | staticmethod | classmethod):
            with suppress(AttributeError):  # it wraps something that has no code
                yield inspect.unwrap(function).__code__  # type: ignore[arg-type]


def _is_outdated(module: ModuleType, path: Path, functions: list[CodeType]) -> bool:
    """Whether the file was saved with other functions or constants than the module has."""
    saved_earlier = path.stat().st_mtime < psutil.Process().create_time()
    if saved_earlier or type(module.__loader__) is not SourceFileLoader:
        return False
    try:
        tree = _syntax_tree(path.read_bytes())
        saved = set(map(bytecode_digest, nested(compile(tree, path, "exec", dont_inherit=True))))
    except (SyntaxError, ValueError):
        return True
    constants = {
        target.id: node.value.value
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
        for target in node.targets
        if isinstance(target, ast.Name) and target.id.isupper()
    }
    return any(bytecode_digest(code) not in saved for code in functions) or any(
        repr(vars(module).get(name)) != repr(value) for name, value in constants.items()
    )
