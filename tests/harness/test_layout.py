"""Rules of the design that import-linter cannot hold."""

import ast
from pathlib import Path

import garbench
import garbench_builtin
from garbench.planning.registry import installed

PLUGINS = [plugin for kind in installed().plugins.values() for plugin in kind.values()]
BUILT_IN = [plugin for plugin in PLUGINS if plugin.__module__.startswith("garbench_builtin.")]


def test_the_harness_names_no_metric_method_or_dataset():
    names = {name for kind in ("metric", "method", "dataset") for name in installed().plugins[kind]}
    names -= {"precision", "md", "base"}  # these also mean that of arithmetic, Markdown and a role
    for path in Path(garbench.__file__).parent.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        named = names & {node.value for node in nodes if isinstance(node, ast.Constant)}
        # The controls compute a win rate of their own, and that is its column's heading.
        allowed = {"cli/controls.py": {"win_rate"}}
        # These rules hold for results that were stored before a metric could have declared them.
        allowed |= {"storage/rules.py": {"win_rate"}, "storage/private.py": {"copy_rate"}}
        assert named <= allowed.get(f"{path.parent.name}/{path.name}", set()), path


def test_every_file_in_a_plugin_folder_is_a_plugin():
    files = Path(garbench_builtin.__file__).parent.glob("*/[!_]*.py")
    modules = {f"garbench_builtin.{path.parent.name}.{path.stem}" for path in files}
    assert modules == {plugin.__module__ for plugin in BUILT_IN}


def test_every_size_has_a_limit():
    unlimited = {
        name
        for plugin in BUILT_IN
        for name, field in plugin.Options.model_fields.items()
        if field.annotation in (int, int | None)
        and not any(hasattr(mark, "le") for mark in field.metadata)
    }
    assert unlimited == {"channels", "limit"}  # one is 1 or 3, and the other only takes away
