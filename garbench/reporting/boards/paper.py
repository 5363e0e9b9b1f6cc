"""Boards as one LaTeX table for a paper: a line for each method, and the tasks side by side."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from garbench.core.errors import InputError, unknown
from garbench.reporting.boards.captions import cost_mark, doubts, seed_counts
from garbench.reporting.boards.cells import ARROWS, heading
from garbench.reporting.boards.glossary import display_name
from garbench.reporting.boards.latex import CHARACTER, Column, escape, floats
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.lines import lines_across
from garbench.reporting.boards.names import PUBLISHED
from garbench.reporting.boards.numbers import decimals, mean_and_margin
from garbench.reporting.boards.rows import Row
from garbench.storage.rules import BUDGET

_SMALL = 3.4  # the width of an interval's characters, in points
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
        rows = [row for each in leaderboards for row in each.shown]
        known = {name for row in rows for name in (row.label, row.name, row.first.method)}
        known |= {n for each in leaderboards for n in (*each.headline, *each.name.split(" · "))}
        names = {}
        for text in renames:
            splits = {text[: m.start()].strip(): text[m.end() :] for m in re.finditer("=", text)}
            if not splits:
                raise InputError(f"Bad --rename {text!r}: write OLD=NEW.")
            if not (old := max(splits.keys() & known, key=len, default=None)):
                raise unknown("name to --rename", next(iter(splits)), known)
            names[old] = splits[old].strip()
        return cls(names, caption, label)

    def of(self, kind: str, name: str) -> str:
        return self.names.get(name, display_name(kind, name))

    def of_line(self, name: str, rows: Sequence[Row]) -> str:
        first, marks = rows[0].first, max(map(cost_mark, rows), key=lambda mark: (len(mark), mark))
        marks += "*" * (first.kind == "external")
        if renamed := [self.names[row.label] for row in rows if row.label in self.names]:
            return renamed[0] + marks
        if rows[0].is_reference:
            return _REFERENCES.get(first.method, first.method)
        shown = self.of("method", first.method) if first.kind == "method" else first.method
        shown = self.names.get(name, shown + name.removeprefix(first.method))
        return shown + PUBLISHED * rows[0].published + marks


def paper_table(leaderboards: Sequence[Leaderboard], wording: Wording | None = None) -> str:
    wording = wording or Wording()
    lines, tasks = _lines(leaderboards, wording), _task_names(leaderboards, wording)
    columns = []
    for each in leaderboards:
        rows = [next((row for row in each.shown if row in own), None) for _, own in lines]
        for metric in (metrics := _metrics(each, beside_others=len(leaderboards) > 1)):
            title = f"{wording.of('metric', metric)} {ARROWS[each.columns[metric]]}"
            title = (
                wording.names.get(metric, heading(each, metric)) if metric in each.parts else title
            )
            cells, width = _cells(each, metric, metrics, rows)
            columns.append(Column(title, cells, width, tasks.get(each.board.key, "")))
    if not columns:
        return ""
    names = Column.of("Method", [name for name, _ in lines])
    body = "".join(cell or "" for column in (names, *columns) for cell in column.cells)
    words = re.findall("[a-z0-9]+", " ".join(each.name for each in leaderboards).lower())
    doubted = dict.fromkeys(text for each in leaderboards for text in doubts(each))
    return floats(
        [names, *columns],
        " ".join([wording.caption or _caption(leaderboards, wording, body), *doubted]),
        wording.label or "tab:" + "-".join(dict.fromkeys(words))[:60].strip("-"),
        rule=sum(not rows[0].is_reference for _, rows in lines),
    )


def _cells(
    leaderboard: Leaderboard, metric: str, beside: Sequence[str], rows: Sequence[Row | None]
) -> tuple[list[str | None], float]:
    """And the width of the widest."""
    digits = decimals(leaderboard, metric)
    most = 1 if metric in leaderboard.parts else 2  # so that the tasks fit beside their mean
    texts = {row: mean_and_margin(row, metric, digits, beside)[:most] for row in leaderboard.shown}
    rivals = [row for row in leaderboard.shown if row.sound and metric in row.metrics]
    best = min(rivals, key=lambda row: leaderboard.loss(row, metric), default=None)

    def cell(row: Row) -> str:
        mean, *margin = texts[row]
        text = escape(mean.replace("-", "−"))
        if best and row in rivals and metric != leaderboard.board.drift:  # least drift is no merit
            if mean == texts[best][0]:
                text = rf"\textbf{{{text}}}"
            elif leaderboard.difference(row, best, metric).real is False:
                text = rf"\underline{{{text}}}"
        text += r"$^\dagger$" * bool(row.flags and metric in row.metrics)
        return text + "".join(rf"{{\tiny$\,\pm${each}}}" for each in margin)

    widths = (
        CHARACTER * (len(mean) + 1) + sum(_SMALL * (len(each) + 2) for each in margin)
        for mean, *margin in texts.values()
    )
    return [cell(row) if row else None for row in rows], max(widths)


def _metrics(leaderboard: Leaderboard, beside_others: bool) -> Sequence[str]:
    """Several boards on a base fit one tabular only with the column that ranks them."""
    brief = beside_others and leaderboard.has_budget and not leaderboard.chosen_columns
    return leaderboard.headline[:1] if brief else leaderboard.headline


def _lines(leaderboards: Sequence[Leaderboard], wording: Wording) -> list[tuple[str, list[Row]]]:
    """By name, in the order in which the boards show their rows."""
    every = {
        row: (name, line) for name, line in lines_across(leaderboards) for row in line.values()
    }
    shown = {row: every[row] for each in leaderboards for row in each.shown}
    lines = {tuple(r for r in line.values() if r in shown): name for name, line in shown.values()}
    in_order = sorted(lines, key=lambda rows: rows[0].is_reference)
    return [(wording.of_line(lines[rows], rows), list(rows)) for rows in in_order]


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
    boards = [own.board for each in leaderboards for own in each.singles]
    datasets = _listed([wording.of("dataset", board.dataset) for board in boards])
    attributes = _listed([wording.names.get(board.attr, board.attr) for board in boards])
    steps = _listed([f"{count:,}" for count in sorted(board.steps for board in boards)], "or")
    counts = sorted(count for each in leaderboards for count in seed_counts(each))
    seeds = _listed([str(count) for count in counts], "or")
    official = _listed([str(board.official) for board in boards])
    bases = _listed([board.base_name for board in boards if board.base_name])
    votes = [f"{board.votes:,}" if board.votes else "all the" for board in boards]
    queries = [f"{board.queries:,}" for board in boards if board.queries is not None]
    sentences = {
        f"Results on {datasets} for {attributes}, after {steps} training steps.": True,
        f"Methods learn from {_listed(votes, 'or')} votes.": any(board.votes for board in boards),
        f"Each may have the proxy score {_listed(queries, 'or')} images.": bool(queries),
        f"Methods start from the base {bases}.": bool(bases),
        f"They are ranked by their win rate within a budget of {BUDGET:g} nats of drift from it; "
        "one that drifts further is mixed with the base.": any(
            each.has_budget for each in leaderboards
        ),
        "A score is the mean over the tasks beside it.": any(each.parts for each in leaderboards),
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
        "Underlined values do not differ significantly from it (5% level, corrected for all pairs "
        "of methods).": r"\underline" in body,
        "†Failed a check, such as for quality or collapse, and does not compete.": r"\dagger"
        in body,
        "°Published with garbench.": r"\circ" in body,
        "‡Its drift was measured by an earlier version of that metric.": r"\ddag" in body,
        "×N: a sample costs N times as much as one from the base.": r"\times" in body,
        "*Samples made by another program.": any(
            row.first.kind == "external" for each in leaderboards for row in each.shown
        ),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _listed(words: Sequence[str], last: str = "and") -> str:
    *others, final = dict.fromkeys(words or [""])
    return f"{', '.join(others)} {last} {final}" if others else final
