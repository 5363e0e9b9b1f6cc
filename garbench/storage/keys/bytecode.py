"""What compiled code does, apart from its docstrings, line numbers and layout."""

import dis
from bisect import bisect_left
from collections.abc import Iterator
from types import CodeType

from garbench.core.digest import digest


def nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions, classes and comprehensions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def instructions(code: CodeType) -> list[dis.Instruction]:
    return [i for i in dis.get_instructions(code) if i.opname not in ("NOP", "EXTENDED_ARG")]


def bytecode_digest(code: CodeType) -> str:
    steps = instructions(code)
    offsets = [step.offset for step in steps]

    def argument(step: dis.Instruction) -> object:
        if step.opcode in dis.hasjrel:
            return bisect_left(offsets, step.argval)
        if isinstance(step.argval, CodeType):
            return bytecode_digest(step.argval)
        if isinstance(step.argval, frozenset):  # its order differs between processes
            return sorted(map(repr, step.argval))
        return repr(step.argval)

    handlers = [
        [bisect_left(offsets, offset) for offset in (entry.start, entry.end, entry.target)]
        for entry in dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    ]
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return digest(parameters, [(step.opname, argument(step)) for step in steps], handlers)
