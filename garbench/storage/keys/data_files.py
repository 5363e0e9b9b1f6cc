"""The data files that a plugin names. Its key is needed before its code runs and opens them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from types import CodeType

from garbench.core.digest import file_digest
from garbench.storage.keys.bytecode import instructions, nested
from garbench.storage.keys.live_objects import Describer

_WRITES = re.compile(r"\b(write|save|dump|touch|unlink|mkdir|FileHandler|to_csv)|open.* [wax]b?\b")
_READS = re.compile(r"load|\bread")
_ENDING = re.compile(r"\*?(([-_]\w*)?\.\w+)")  # of a name that is put together: f"{name}.npy"


def data_digests(
    codes: Sequence[CodeType], values: Mapping[str, object], module: Mapping[str, object]
) -> list[object]:
    """Of the files that this code names, by a constant or by a name that has one of these values.

    What it writes, such as a log, does not count, or no run would ever be reused.
    """
    words, targets, named = defaultdict(list), {}, dict[str, object]()
    for code in (inner for outer in codes for inner in nested(outer)):
        for step in (each for each in instructions(code) if isinstance(each.argval, str)):
            words[line := (code, step.positions and step.positions.lineno)].append(step.argval)
            if step.opname.startswith("STORE"):
                targets[line] = step.argval
            elif step.opname == "LOAD_CONST" or step.argval in values:
                named[step.argval] = values.get(step.argval, step.argval)
    written = {word for each in words.values() if _WRITES.search(" ".join(each)) for word in each}
    read = {name for line, name in targets.items() if _READS.search(" ".join(words[line]))}
    written.update(*(words[line] for line, name in targets.items() if name in written - read))
    texts = {str(v) for k, v in named.items() if k not in written and isinstance(v, str | PurePath)}
    roots = {Path.cwd()}.union(*(Path(code.co_filename).absolute().parents[:2] for code in codes))
    found = sorted({each for root in roots for each in _digests(root, texts)})
    # What its module read on import is what runs, whatever the file holds by now.
    return [*found, *(Describer().describe(module.get(name)) for name in found and sorted(read))]


def _digests(folder: Path, texts: set[str]) -> Iterator[str]:
    """A text that names a folder leads on to those that name something in it."""
    for text in (each for each in texts if each.strip("./")):
        with suppress(OSError, ValueError, RuntimeError):  # most texts are no names
            end = _ENDING.fullmatch(text)
            for path in folder.glob(f"*{end[1]}") if end else [folder / Path(text).expanduser()]:
                if path.is_dir():
                    yield from _digests(path, {t for t in texts - {text} if not Path(t).anchor})
                elif path.is_file() and path.suffix != ".py":
                    yield path.name + file_digest(path)
