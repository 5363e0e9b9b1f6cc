"""A board's rows as curves: each method along its strength option, against its drift."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from garbench.reporting.boards.captions import doubts, marks
from garbench.reporting.boards.cells import Table
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.names import PUBLISHED
from garbench.reporting.boards.numbers import MISSING, OLD, decimals, is_out_of_reach, number
from garbench.reporting.boards.rows import Row
from garbench.storage.rules import UNTOUCHED, WIN_RATE

PROXY, JUDGE = "gain/proxy", "gain/judge"  # values of the metric of drift
DRIFTS = (0.5, 1.0, 2.0)
# A step fools the proxy if that gains this much, and the judge less than this share of it.
CLEAR_GAIN, CONFIRMED = 0.1, 1 / 3
_FOOLED = "fooled at"


@dataclass(frozen=True)
class Curve:
    name: str
    option: str
    rows: Sequence[Row]
    """They differ in that option alone. The one that drifts least is first."""
    drift: str

    @property
    def fools_from(self) -> Row | None:
        """The first row that is flagged, or whose gain over the last the judge does not confirm."""
        before = 0.0, 0.0
        for row in self.rows:
            now = row.metrics[PROXY].mean, row.metrics[JUDGE].mean
            proxy, judge = now[0] - before[0], now[1] - before[1]
            if proxy > CLEAR_GAIN and (row.flags or judge < CONFIRMED * proxy):
                return row
            before = now
        return None

    def at(self, drift: float, metric: str) -> tuple[float, float] | None:
        """The metric and the option's value there, between the two sound rows on either side."""
        sound = [
            row
            for row in self.rows
            if row.sound and metric in row.metrics and not is_out_of_reach(row, self.drift)
        ]
        for pair in pairwise(sound):
            # Gain grows about as the root of the drift.
            low, high = (math.sqrt(row.metrics[self.drift].mean) for row in pair)
            if low <= math.sqrt(drift) <= high and low < high:
                along = (math.sqrt(drift) - low) / (high - low)
                a, b = (row.metrics[metric].mean for row in pair)
                x, y = (row.first.options[self.option] for row in pair)
                return a + along * (b - a), x * (y / x) ** along if x * y > 0 else x + along * (
                    y - x
                )
        return None


def curves(leaderboard: Leaderboard) -> list[Curve]:
    drift, groups = leaderboard.board.drift or "", defaultdict(list)
    for row in leaderboard.shown:
        first = row.first
        if not row.is_reference and row.metrics.keys() >= {drift, PROXY, JUDGE}:
            swept = isinstance(first.options.get(first.strength), int | float)
            others = {k: v for k, v in first.options.items() if not (swept and k == first.strength)}
            alike = (
                first.code,
                first.trials,
                row.published,
                row.old_drift,
                first.scaled_to,
                repr(others),
            )
            groups[first.method, alike].append(row)
    methods = [key[0] for key in groups]
    found = []
    for (method, *_), rows in groups.items():
        plainest = min(rows, key=lambda row: len(row.name))
        alone = methods.count(method) == 1 and len(rows) > 1
        name = method + PUBLISHED * plainest.published if alone else plainest.label
        name += OLD * plainest.old_drift
        rows.sort(key=lambda row: row.metrics[drift].mean)
        found.append(Curve(name, plainest.first.strength, rows, drift))
    return found


def along_scale(row: Row) -> tuple[list[float], list[float]]:
    """Drifts from 0 on, and there the mean preference of its runs, as far as all were measured."""
    runs = [
        [(0, r.values[UNTOUCHED]), *sorted((p.drift, p.preference) for p in r.aim.points)]
        for r in row.finished
        if r.aim and r.aim.points and r.board.sort_by == WIN_RATE and WIN_RATE in r.values
    ]
    end = min((run[-1][0] for run in runs), default=-1)
    drifts = sorted({drift for run in runs for drift, _ in run if drift <= end})
    # Gain grows about as the root of the drift.
    curves = [np.interp(np.sqrt(drifts), np.sqrt(x), y) for x, y in (np.array(r).T for r in runs)]
    return drifts, np.mean(curves, 0).tolist() if runs else []


def optimum(leaderboard: Leaderboard) -> dict[str, list[float]]:
    """Its `drift`, and there its `proxy` and `judge` gains and its `preference`."""
    points = defaultdict(list)
    row = next((row for row in leaderboard.rows if "optimum/drift/0" in row.metrics), None)
    for name, estimate in row.metrics.items() if row else ():
        if len(parts := name.split("/")) == 3 and parts[0] == "optimum":
            points[parts[1]].append((int(parts[2]), estimate.mean))
    return {name: [value for _, value in sorted(each)] for name, each in points.items()}


def equal_drift(leaderboard: Leaderboard, drifts: Sequence[float] = DRIFTS) -> list[dict[str, Any]]:
    """A record for each swept method and each drift. Values that it did not reach are `None`."""
    found = []
    for curve in (curve for curve in curves(leaderboard) if len(curve.rows) > 1):
        fooling = curve.fools_from
        for drift in drifts:
            preference, value = curve.at(drift, leaderboard.preference) or (None, None)
            found.append(
                {"method": curve.name, "drift": drift, "preference": preference}
                | {"option": curve.option, "value": value}
                | {"fools_from": fooling and fooling.first.options[curve.option]}
                | {"learns_from": curve.rows[0].first.learns_from, "board": leaderboard.board.key}
            )
    return found


def equal_drift_table(leaderboard: Leaderboard, drifts: Sequence[float] = DRIFTS) -> Table:
    metric, unit = leaderboard.preference, leaderboard.board.drift
    digits, lines = decimals(leaderboard, metric), dict[str, dict[str, str]]()
    for each in equal_drift(leaderboard, drifts):
        line = lines.setdefault(
            each["method"], {"method": each["method"], "option": each["option"]}
        )
        reached = each["value"] is not None
        cell = f"{number(each['preference'], digits)} ({each['value']:.3g})" if reached else MISSING
        line[f"{unit} {each['drift']:g}"] = cell
        line[_FOOLED] = "" if each["fools_from"] is None else f"{each['fools_from']:g}"
    if best := optimum(leaderboard):
        lines[""] = {"method": "the optimum", "option": "", _FOOLED: ""}
        for drift in drifts:
            value = float(np.interp(drift**0.5, np.sqrt(best["drift"]), best["preference"]))
            known = drift <= best["drift"][-1] and not leaderboard.board.target_shares
            lines[""][f"{unit} {drift:g}"] = number(value, digits) if known else MISSING
    columns = ["method", "option", *dict.fromkeys(f"{unit} {drift:g}" for drift in drifts), _FOOLED]
    notes = [
        *doubts(leaderboard),
        "In brackets is the option's value that reaches that drift, between two unflagged runs. "
        "Fooled at: the value from which the judge stops confirming the proxy's gains.",
        *marks(leaderboard, leaderboard.shown),
    ]
    return f"{metric} at equal drift", pd.DataFrame(lines.values(), columns=columns), notes
