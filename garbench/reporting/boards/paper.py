"""Boards as one LaTeX table for a paper: a line for each method, and the tasks side by side."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from garbench.core.errors import InputError, unknown
from garbench.reporting.boards import latex
from garbench.reporting.boards.blocks import blocks
from garbench.reporting.boards.captions import cost_mark, seed_counts
from garbench.reporting.boards.cells import ARROWS, flags_of
from garbench.reporting.boards.glossary import display_name
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.names import PUBLISHED, row_names
from garbench.reporting.boards.numbers import MISSING, decimals, mean_and_margin
from garbench.reporting.boards.rows import Row
from garbench.storage.results import Result
from garbench.storage.rules import BUDGET

_SMALL = 3.4  # the width of an interval's characters, in points
_NARROWEST = 75  # the names' column
_MOST_LINES = 44  # that a page holds under a caption
_REFERENCES = {
    "real": "Real",
    "real-top": "Real, preferred",
    "real-blurred": "Real, blurred",
    "ceiling": "Ceiling",
}


@dataclass(frozen=True)
class Wording:
    """What the user has the table say. All of it is text, and none is LaTeX."""

    names: Mapping[str, str] = field(default_factory=dict)
    """In place of those of rows, methods, metrics, datasets and attributes."""
    caption: str | None = None
    label: str | None = None

    @classmethod
    def read(
        cls,
        leaderboards: Sequence[Leaderboard],
        renames: Sequence[str],
        caption: str | None,
        label: str | None,
    ) -> "Wording":
        """Each of `renames` is OLD=NEW, and either side may hold an = of its own."""
        if label and not re.fullmatch(r"[\w:./-]+", label, re.ASCII):
            raise InputError(f"Bad --label {label!r}: use letters, digits and : . / - _ only.")
        known = {
            name
            for each in leaderboards
            for row in each.shown
            for name in (
                row.label,
                row.name,
                row.first.method,
                *each.headline,
                *each.name.split(" · "),
            )
        }
        names: dict[str, str] = {}
        for text in renames:
            splits = [
                (text[: m.start()].strip(), text[m.end() :].strip()) for m in re.finditer("=", text)
            ]
            if not splits:
                raise InputError(f"Bad --rename {text!r}: write OLD=NEW.")
            if not (fitting := [split for split in splits if split[0] in known]):
                raise unknown("name to --rename", splits[0][0], known)
            names.update(fitting[-1:])
        return cls(names, caption, label)

    def of(self, kind: str, name: str) -> str:
        return self.names.get(name, display_name(kind, name))

    def of_line(self, name: str, rows: Sequence[Row]) -> str:
        first, cost = rows[0].first, max(map(cost_mark, rows), key=lambda mark: (len(mark), mark))
        if renamed := [self.names[row.label] for row in rows if row.label in self.names]:
            return renamed[0] + cost
        if rows[0].is_reference:
            return _REFERENCES.get(first.method, first.method)
        shown = self.of("method", first.method) if first.kind == "method" else first.method
        shown = self.names.get(name, shown + name.removeprefix(first.method))
        return shown + PUBLISHED * rows[0].published + cost


class _Line(NamedTuple):
    name: str
    rows: list[Row]
    """At most one of each board."""


@dataclass(frozen=True)
class _Column:
    leaderboard: Leaderboard
    metric: str
    heading: str
    beside: Sequence[str]

    @cached_property
    def texts(self) -> dict[Row, list[str]]:
        digits = decimals(self.leaderboard, self.metric)
        return {
            row: mean_and_margin(row, self.metric, digits, self.beside)
            for row in self.leaderboard.shown
        }

    @property
    def width(self) -> float:
        cells = (
            latex.CHARACTER * (len(mean) + 1) + sum(_SMALL * (len(each) + 2) for each in margin)
            for mean, *margin in self.texts.values()
        )
        return max(latex.CHARACTER * len(self.heading), *cells) + latex.GAP

    def cell(self, line: _Line) -> str:
        leaderboard, metric = self.leaderboard, self.metric
        row = next((row for row in leaderboard.shown if row in line.rows), None)
        if row is None or metric not in row.metrics:
            return latex.escape(MISSING)
        mean, *margin = self.texts[row]
        text = latex.escape(mean).replace("-", "$-$")
        if row.sound and metric != leaderboard.board.drift:  # least drift is no merit
            rivals = (each for each in leaderboard.shown if each.sound)
            best = min(rivals, key=lambda each: leaderboard.loss(each, metric))
            if mean == self.texts[best][0]:
                text = rf"\textbf{{{text}}}"
            elif leaderboard.difference(row, best, metric).real is False:
                text = rf"\underline{{{text}}}"
        text += r"$^\dagger$" * bool(row.flags)
        return text + "".join(rf"{{\tiny$\,\pm${each}}}" for each in margin)


def paper_table(leaderboards: Sequence[Leaderboard], wording: Wording | None = None) -> str:
    """Columns that do not fit go below the others, and only a full page begins another float."""
    wording = wording or Wording()
    columns = [
        _Column(each, metric, f"{wording.of('metric', metric)} {ARROWS[each.columns[metric]]}", own)
        for each in leaderboards
        for own in [_metrics(each, beside_others=len(leaderboards) > 1)]
        for metric in own
    ]
    if not columns:
        return ""
    pages: list[list[str]] = [[]]
    for tabular in _tabulars(
        columns, _task_names(leaderboards, wording), _lines(leaderboards, wording)
    ):
        if pages[-1] and "\n".join([*pages[-1], tabular]).count("\n") > _MOST_LINES:
            pages.append([])
        pages[-1].append(tabular)
    caption = wording.caption or _caption(leaderboards, wording, "".join(map("".join, pages)))
    words = dict.fromkeys(
        w for each in leaderboards for w in re.findall("[a-z0-9]+", each.name.lower())
    )
    label = wording.label or "tab:" + "-".join(words)[:60].strip("-")
    floats = [latex.floated(pages[0], latex.escape(caption), label)]
    floats += [latex.floated(page, rf"Table~\ref{{{label}}}, continued.") for page in pages[1:]]
    return "\n\n".join(floats)


def _metrics(leaderboard: Leaderboard, beside_others: bool) -> Sequence[str]:
    """Several boards on a base fit one tabular only with the column that ranks them."""
    brief = beside_others and leaderboard.has_budget and not leaderboard.chosen_columns
    return leaderboard.headline[:1] if brief else leaderboard.headline


def _lines(leaderboards: Sequence[Leaderboard], wording: Wording) -> list[_Line]:
    """Rows of several boards share a line if they have the same options, or equal tuning."""
    alike: dict[tuple[object, ...], list[Row]] = defaultdict(list)
    for each in leaderboards:
        seen: Counter[object] = Counter()
        for row in each.shown:
            first = _across_tasks(row.first)
            kind = (
                first.kind,
                first.method,
                first.trials or first.variant,
                row.published and not row.is_reference,
            )
            seen[kind] += 1
            alike[kind, seen[kind]].append(row)
    groups = sorted(alike.values(), key=lambda rows: rows[0].is_reference)
    names = row_names([(_across_tasks(rows[0].first), rows[0].published) for rows in groups])
    names = names if len(leaderboards) > 1 else [rows[0].name for rows in groups]
    return [
        _Line(wording.of_line(name, rows), rows) for name, rows in zip(names, groups, strict=True)
    ]


def _across_tasks(result: Result) -> Result:
    """`--drift` finds another strength on each task, so the drift stands in its place."""
    if result.aim is None or not result.strength:
        return result
    others = re.sub(rf"(^| ){re.escape(result.strength)}=\S+", "", result.variant)
    return result.model_copy(update={"variant": f"drift={result.aim.drift:g} {others}".strip()})


def _tabulars(columns: list[_Column], tasks: dict[str, str], lines: list[_Line]) -> Iterator[str]:
    first = latex.CHARACTER * max(len(line.name) + 1 for line in lines)
    # Long names wrap sooner, if that spares a second tabular.
    spare = latex.TEXT - latex.GAP - sum(column.width for column in columns)
    most = min(spare, latex.WIDEST_COLUMN) if spare >= _NARROWEST else latex.WIDEST_COLUMN
    widths = {-1: min(first, math.floor(most)) + latex.GAP}
    room = latex.TEXT - widths[-1]
    # A task's columns stay together if they can.
    groups: list[list[_Column]] = []
    for key, own in groupby(columns, lambda column: column.leaderboard.board.key):
        together = list(own)
        width = sum(column.width for column in together)
        for group in [together] if width <= room else [[column] for column in together]:
            title = latex.CHARACTER * len(tasks.get(key, "")) + latex.GAP
            widths[len(groups)] = max(title, sum(column.width for column in group))
            groups.append(group)
    for _, *indices in blocks(widths, latex.TEXT):
        shown = [column for index in indices for column in groups[index]]
        body = [*_task_lines(shown, tasks), *_body(shown, lines)]
        yield latex.tabular(latex.aligned(first, "l", math.floor(most)) + "l" * len(shown), body)


def _task_lines(columns: Sequence[_Column], tasks: dict[str, str]) -> list[str]:
    cells, rules, start = [""], "", 2
    for key, own in groupby(columns, lambda column: column.leaderboard.board.key) if tasks else ():
        count = len(list(own))
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{latex.escape(tasks[key])}}}")
        rules += rf"\cmidrule(lr){{{start}-{start + count - 1}}}"
        start += count
    return [latex.line(cells), rules] if tasks else []


def _body(columns: Sequence[_Column], lines: Sequence[_Line]) -> Iterator[str]:
    yield latex.line(["Method", *(latex.escape(column.heading) for column in columns)])
    here = {row for column in columns for row in column.leaderboard.shown}
    present = (line for line in lines if here.intersection(line.rows))
    for _, group in groupby(present, lambda line: line.rows[0].is_reference):
        yield r"\midrule"
        for line in group:
            name = latex.escape(line.name) + r"$^*$" * ("external" in flags_of(line.rows[0]))
            yield latex.line([name, *(column.cell(line) for column in columns)])


def _task_names(leaderboards: Sequence[Leaderboard], wording: Wording) -> dict[str, str]:
    """The parts of the boards' names that they do not all share. One board needs none."""
    parts = {each.board.key: each.name.split(" · ") for each in leaderboards}
    shared = set.intersection(*map(set, parts.values()))
    return {
        key: ", ".join(wording.of("dataset", part) for part in own if part not in shared)[:52]
        or own[1]
        for key, own in parts.items()
        if len(parts) > 1
    }


def _caption(leaderboards: Sequence[Leaderboard], wording: Wording, body: str) -> str:
    boards = [each.board for each in leaderboards]
    datasets = _listed([wording.of("dataset", board.dataset) for board in boards])
    attributes = _listed([wording.names.get(board.attr, board.attr) for board in boards])
    steps = _listed([f"{count:,}" for count in sorted(board.steps for board in boards)], "or")
    counts = sorted(count for each in leaderboards for count in seed_counts(each))
    seeds = _listed([str(count) for count in counts], "or")
    official = _listed([str(board.official) for board in boards])
    bases = _listed([board.base_name for board in boards if board.base_name])
    sentences = {
        f"Results on {datasets} for {attributes}, after {steps} training steps.": True,
        f"Methods start from the base {bases}.": bool(bases),
        f"They are ranked by their win rate within a budget of {BUDGET:g} nats of drift from it; "
        "one that drifts further is mixed with the base.": any(
            each.has_budget for each in leaderboards
        ),
        "The drift is a lower bound.": r"\geq" in body,
        f"The judge is garbench's official one, version {official}.": all(
            b.official for b in boards
        ),
        f"Means over {seeds} seeds, with 95% intervals.": r"\pm" in body,
        "Each method was trained once.": set(counts) == {1},
        "Methods that tie at the highest possible preference are ordered by quality.": any(
            each.tie_from is not None for each in leaderboards
        ),
        "The best is in bold.": r"\textbf" in body,
        "Underlined values cannot be told from it (5% level, corrected for all pairs of "
        "methods).": r"\underline" in body,
        "†Failed a check, such as for quality or collapse, and does not compete.": r"\dagger"
        in body,
        "°Published with garbench.": r"\circ" in body,
        "‡Its drift was measured by an earlier version of that metric.": r"\ddag" in body,
        "×N: a sample costs N times as much as one from the base.": r"\times" in body,
        "*Samples made by another program.": "$^*$" in body,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _listed(words: Sequence[str], last: str = "and") -> str:
    *others, final = dict.fromkeys(words or [""])
    return f"{', '.join(others)} {last} {final}" if others else final
