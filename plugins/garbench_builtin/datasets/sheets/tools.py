"""The exports of known tools."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from garbench_builtin.datasets.sheets.words import key_of, meaning_of


class Tool(NamedTuple):
    name: str
    signs: str
    """Patterns, each of which some column must fit."""
    renames: Mapping[str, str] = {}
    """From a pattern to a name that garbench knows, or to nothing. The first that fits counts."""
    other_rows: bool = False
    """Whether it also writes rows that are no trials, and name no images."""

    def meaning_of(self, column: str) -> str:
        for pattern, name in self.renames.items():
            if match := re.fullmatch(pattern, key_of(column)):
                return meaning_of(match.expand(name))
        return meaning_of(column)


_CROWD = {r"(?:assignment )?worker ?id": "annotator", r"input (.*)": r"\1", ".*": ""}
_MTURK = {r"answer (.* )?(comment|note|feedback|remark|reason|why)s?": "", r"answer .*": "choice"}
_STUDIO = {r"data (.*)": r"\1", r"annotations result value selected": "choice"}
_STUDIO |= {r"annotations completed by(?: id)?": "annotator", ".* was cancelled": "skipped"}
TOOLS = (
    Tool("MTurk", "input .*,answer .*", _MTURK | _CROWD),
    Tool("Toloka", "input .*,output .*", {r"output .*": "choice", "golden .*": "gold"} | _CROWD),
    Tool("Label Studio", "data .*,annotations result .*", _STUDIO | {".*": ""}),
    Tool("Label Studio", "annotation id,lead time"),
    Tool("jsPsych", "trial type,trial index", {"subject(?: id)?": "annotator"}, other_rows=True),
    Tool("Pick-a-Pic", "image 0 uid,label 0,has label"),
    Tool("ImageReward", "generations,ranking", {"generations": "image", "ranking": "rank"}),
    Tool("HPD", "(?:image|file) path,human preference", {"human preference": "score"}),
    Tool("HPD", "image path,prompt,rank"),
    Tool(
        "pwcmp",
        "condition a,condition b,is a selected",
        {"condition (a|b)": r"\1", "is a selected": "a wins"},
    ),
    Tool("garbench collect", "left,right,choice,annotator,question,ballot"),
)
NO_TOOL = Tool("", "")


def tool_of(header: Sequence[str]) -> Tool:
    keys = [key_of(name) for name in header]

    def fits(tool: Tool) -> bool:
        return all(any(re.fullmatch(sign, key) for key in keys) for sign in tool.signs.split(","))

    return next(filter(fits, TOOLS), NO_TOOL)
