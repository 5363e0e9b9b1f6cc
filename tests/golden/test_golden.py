"""Stored work is reused until a version is raised, so behaviour must not change without one.

After raising a version, or adding a plugin, `GARBENCH_GOLDEN=update pytest tests/golden` records
its numbers. It never changes those of a version that is already recorded.
"""

import json
import os
from pathlib import Path

import pytest

from garbench.planning.registry import installed
from garbench.storage.keys.versions import HARNESS, declared_version
from golden import probes

FILE = Path(__file__).with_name("golden.json")
BUILT_IN = {
    f"{kind}/{name}": plugin
    for kind, plugins in installed().plugins.items()
    for name, plugin in plugins.items()
    if plugin.__module__.startswith("garbench_builtin.")
}
NEEDS = {
    **dict.fromkeys(
        ("mnist", "mnist-imbalanced", "utzap", "lfw", "palettes"), pytest.mark.real_data
    ),
    **dict.fromkeys(
        ("encoder/dinov2", "encoder/resnet18", "resnet18-probe", "siglip"), pytest.mark.pretrained
    ),
}


def case(subject):
    return pytest.param(subject, marks=NEEDS.get(subject, NEEDS.get(subject.split("/")[1], ())))


def version_of(plugin):
    """Its own, and those of its parents that were raised."""
    parents = [declared_version(parent) for parent in plugin.__mro__[1:]]
    return "+".join([declared_version(plugin), *(v for v in parents if v not in (None, "1"))])


@pytest.mark.parametrize("subject", [*map(case, BUILT_IN), "harness/all"])
def test_nothing_changes_without_a_new_version(subject, tmp_path):
    (kind, name), plugin = subject.split("/"), BUILT_IN.get(subject)
    harness = ", ".join(f"{part} {number}" for part, number in HARNESS.items())
    now = {
        "version": version_of(plugin) if plugin else harness,
        "keys": plugin and probes.keys(kind, plugin),
        "numbers": probes.numbers(kind, name, tmp_path),
    }
    golden = json.loads(FILE.read_text())
    is_new = golden.get(subject, {}).get("version") != now["version"]
    if is_new and os.environ.get("GARBENCH_GOLDEN") == "update":
        golden[subject], is_new = now, False
        lines = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in sorted(golden.items()))
        FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert not is_new, "Record this version, as the top of this file says."
    assert now["keys"] == golden[subject]["keys"], "Stored work would be lost."
    assert now["numbers"] == pytest.approx(golden[subject]["numbers"], rel=2e-3, abs=2e-4), (
        "Its results have changed. If they are meant to, raise its version."
    )
