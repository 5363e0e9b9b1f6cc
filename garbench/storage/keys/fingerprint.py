"""Identifies a plugin that declares no version by its source, so that edited code runs anew.

Comments, docstrings and layout do not count. Nor do libraries, garbench among them.
"""

import sys
from collections.abc import Mapping
from contextlib import suppress

from garbench.core.digest import digest
from garbench.storage.keys.data_files import data_digests
from garbench.storage.keys.first_release import first_release
from garbench.storage.keys.imports import is_followed, source_file
from garbench.storage.keys.live_objects import Definition, Describer, is_in_a_file, left_behind
from garbench.storage.keys.sources import read_source


def fingerprint(subject: Definition, options: Mapping[str, object] | None = None) -> str:
    """Covers its module, and what that imports from its own package or from loose files.

    A class typed into a notebook is read from memory. Given `options`, data files count too.
    """
    describer = Describer()
    description = describer.describe(subject)
    live = {} if is_in_a_file(subject) else {subject.__qualname__: description}
    waiting = set(describer.plugin_modules)
    packages = {name.partition(".")[0] for name in waiting}
    waiting |= {name for name in describer.other_modules if is_followed(name, packages)}
    own = subject.__module__.partition(".")[0]
    if first_release(own):  # a draft among the built-in plugins
        waiting.add(subject.__module__)
    sources: dict[str, str] = {}
    codes = [function.__code__ for function in describer.functions]
    while waiting:
        name = waiting.pop()
        if name.partition(".")[0] != own and (release := first_release(name)):
            if name in release.modules:
                sources[name], *imported = release.modules[name]
                waiting |= set(imported) - sources.keys()
        elif path := source_file(name):
            sources[name], imports = read_source(name, path)
            with suppress(SyntaxError, ValueError):
                codes.append(compile(path.read_bytes(), path, "exec", dont_inherit=True))
            waiting |= {i for i in imports - sources.keys() if is_followed(i, packages)}
            live |= {f"{name}:{v.__name__}": Describer().describe(v) for v in left_behind(name)}
    if options is None:
        return digest(sources, live)
    scopes = [vars(subject), *(function.__globals__ for function in describer.functions)]
    values = {k: v for scope in (*scopes, options) for k, v in scope.items()}
    module = vars(sys.modules[subject.__module__]) if is_in_a_file(subject) else {}
    return digest(sources, live, *data_digests(codes, values, module))
