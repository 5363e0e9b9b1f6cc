"""Fingerprints of the code that a class or module runs, so that edited code runs anew.

Comments, docstrings and layout do not count. Libraries do not either: runs record their versions.
"""

from types import ModuleType

from garbench.storage.digest import digest
from garbench.storage.imports import is_followed, source_file
from garbench.storage.live_objects import Definition, Describer, is_in_a_file, left_behind
from garbench.storage.sources import read_source


def fingerprint(*subjects: Definition | ModuleType, alone: bool = False) -> str:
    """Covers their modules and, unless `alone`, what those import from their own package, from
    garbench or from loose files. A class typed into a notebook is read from memory.
    """
    describer = Describer()
    live: dict[str, object] = {}
    waiting = {subject.__name__ for subject in subjects if isinstance(subject, ModuleType)}
    for subject in subjects:
        if not isinstance(subject, ModuleType):
            description = describer.describe(subject)
            if not is_in_a_file(subject):
                live[subject.__qualname__] = description
    waiting |= describer.plugin_modules
    packages = {name.partition(".")[0] for name in waiting}
    waiting |= {name for name in describer.other_modules if is_followed(name, packages)}
    sources: dict[str, str] = {}
    while waiting:
        name = waiting.pop()
        if name not in sources and (path := source_file(name)):
            sources[name], imports = read_source(name, path)
            if not alone:
                waiting |= {i for i in imports - sources.keys() if is_followed(i, packages)}
                live |= {f"{name}:{v.__name__}": Describer().describe(v) for v in left_behind(name)}
    return digest(sources, live)
