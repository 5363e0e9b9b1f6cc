"""A faulty plugin is reported, and all else keeps working."""

import json
import sys

import pytest

from garbench.planning.registry import installed

PACKAGE = """
import garbench

class Good(garbench.PlainGan):
    name = "good"

class Other(garbench.{base}):
    {body}

@garbench.hookimpl
def garbench_plugins():
    return [Other, Good]
"""


def package(body="name = 'other'", base="PlainGan"):
    return PACKAGE.format(base=base, body=body)


@pytest.fixture
def listed_with(cli, tmp_path, monkeypatch):
    """Installs a module by hand, and returns each method's package, and the warnings."""

    def install(source):
        (tmp_path / "aardvark.py").write_text(source)
        (info := tmp_path / "aardvark-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Name: aardvark\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[garbench]\naardvark = aardvark\n")
        monkeypatch.syspath_prepend(tmp_path)
        installed.cache_clear()
        ended = cli("list", "methods", "--format", "json")
        assert ended.status == 0
        packages = {record["name"]: record["package"] for record in json.loads(ended.out)}
        assert packages["garnet"].startswith("garbench ")
        return packages, ended.err

    yield install
    installed.cache_clear()
    sys.modules.pop("aardvark", None)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "ModuleNotFoundError: No module named 'not_installed'"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        (package().replace("@garbench.hookimpl", ""), "it has no function marked"),
        (package().replace("garbench_plugins", "garbench_plugin"), "Unknown hook"),
        (package().replace("plugins()", "plugins(extra)"), "PluginValidationError"),
        (package().replace("[Other, Good]", "1 / 0"), "ZeroDivisionError"),
    ],
    ids=["import", "syntax", "exit", "unmarked", "misspelt", "signature", "crash"],
)
def test_a_package_that_fails_to_load(listed_with, source, cause):
    packages, warnings = listed_with(source)
    assert f"The plugin aardvark of aardvark 1.0 failed to load: {cause}" in warnings
    assert "good" not in packages


@pytest.mark.parametrize(
    ("base", "body", "cause"),
    [
        ("PlainGan", "name = 'garnet'", "the method 'garnet' already comes from garbench"),
        ("PlainGan", "name = 'My Method'", "Other needs a `name`"),
        ("Method", "name = 'other'", "Other does not define sample, step"),
        ("PlainGan", "name = 'other'; Options = dict", "Other.Options must subclass"),
        ("PlainGan", "name = 'other'; conditioning = True", "Other.conditioning must be"),
        ("PlainGan", "name = 'other'; strength = 0.5", "Other.strength must map one option"),
        ("PlainGan", "name = 'other'; learns_from = 'pair'", "Other.learns_from must be"),
        ("Metric", "name = 'other'; direction = 'up'; compute = len", "Other needs a `direction`"),
    ],
    ids=[
        "duplicate",
        "name",
        "abstract",
        "options",
        "conditioning",
        "strength",
        "signal",
        "direction",
    ],
)
def test_a_faulty_class_costs_only_itself(listed_with, base, body, cause):
    packages, warnings = listed_with(package(body, base))
    assert f"A plugin of aardvark 1.0 is ignored: {cause}" in warnings
    assert packages["good"] == "aardvark 1.0"
    assert "other" not in packages
