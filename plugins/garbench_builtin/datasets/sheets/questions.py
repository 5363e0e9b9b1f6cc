"""Refusing to pool the answers to different questions."""

import numpy as np
import pandas as pd

from garbench import InputError
from garbench_builtin.datasets.sheets.bradley_terry import strengths
from garbench_builtin.datasets.sheets.other_columns import FEW
from garbench_builtin.datasets.sheets.table import Table, setting
from garbench_builtin.datasets.sheets.votes import Votes
from garbench_builtin.datasets.sheets.words import ATTRIBUTES, words_of

QUESTIONS = ATTRIBUTES | {"question", "criteria", "instruction", "trait", "metric", "from"}
LIKE_QUESTIONS = QUESTIONS | {"category", "task", "study", "condition", "scale", "axis", "topic"}
COUNTERS = {"id", "index", "number", "no", "nr", "num"}
# In standard deviations. A column's name lowers the evidence that it takes.
SURE, SUSPECT = 3.5, 2.3
MOST_VOTES = 200_000


def refuse_pooling(table: Table, votes: Votes) -> None:
    columns = [c for c in table.unexplained if 2 <= table.cells[c].nunique() <= FEW]
    if not (columns and (votes.rankings or votes.scored)):
        return
    if votes.scores:
        said = pd.DataFrame(votes.scored, columns=["row", "unit", "value"])
    else:
        ends = [(row, r[0], r[-1]) for row, r in zip(votes.rows, votes.rankings, strict=True)]
        said = pd.DataFrame(ends[:: 1 + len(ends) // MOST_VOTES], columns=["row", "won", "lost"])
        fit = strengths(said["won"].to_numpy(), said["lost"].to_numpy(), len(table.names.paths))
        said["surprise"] = (1 - np.tanh((fit[said["won"]] - fit[said["lost"]]) / 2)) / 2
        pair = np.sort(said[["won", "lost"]].to_numpy())
        said["unit"] = pair[:, 0] << 32 | pair[:, 1]
    for column in columns:
        name, cells = table.header[column], table.cells[column].to_numpy()[said["row"]]
        said["group"], values = pd.factorize(cells)
        answers = (table.cells.groupby(column)[i].nunique().max() for i in table.mapping.values)
        if len(table) > 2 * len(values) and 1 in answers:
            continue  # it repeats the answer, as the key that was pressed does
        words = set(words_of(name))
        # With a value of its own for each pair, it only names the pair.
        both = said[["unit", "group"]].drop_duplicates()
        splits = len(values) > 1 and len(both) > both.nunique().min()
        suspect = bool(words & LIKE_QUESTIONS)
        evidence = (
            _of_scores(said, 0.7 if suspect else 0.3) if votes.scores else _of_comparisons(said)
        )
        counter = words & COUNTERS or (len(values) > 5 and all(map(str.isdigit, values)))
        if (words & QUESTIONS and not counter and splits) or (
            evidence > (SUSPECT if suspect else SURE)
        ):
            raise InputError(
                f"In {table.source}, the column {name!r} seems to split the votes into questions "
                f"with different answers: {', '.join(map(repr, values[:5]))}. Keep them apart with "
                f"{setting('attribute', name)}, take one with "
                f"{setting('where', f'{name}={values[0]}')}, or pool them with "
                f"{setting('ignore', name)}. If it names the voter, give "
                f"{setting('annotator', name)}."
            )


def _of_comparisons(said: pd.DataFrame) -> float:
    """How surely an image that does better than expected in one vote does so in its whole group.

    What is expected comes from one fit to all the votes, so a group's opponents explain nothing.
    """
    if any(said.groupby(side)["group"].nunique().max() == 1 for side in ("won", "lost")):
        return 0  # it describes an image, as `winning_model` does
    # A pair that is asked again and again is one piece of evidence.
    surprise = said.groupby(["group", "won", "lost"], as_index=False)["surprise"].sum()
    low, high = np.sort(surprise[["won", "lost"]].to_numpy()).T
    surprise["surprise"] *= np.where(low == surprise["won"], 1, -1)
    pairs = surprise.assign(low=low, high=high).groupby(["group", "low", "high"])["surprise"].sum()
    by_image = pd.concat([pairs.droplevel("high"), -pairs.droplevel("low")])
    powers = pd.DataFrame({k: by_image**k for k in (0, 1, 2, 4)})
    # Over each two votes on an image: their count, the products of surprises, and their squares.
    within, overall = (
        pd.DataFrame({k: sums[k] ** 2 - sums[2 * k] for k in (0, 1, 2)}).groupby(level=-1).sum()
        for sums in (powers.groupby(level=levels).sum() for levels in ([0, 1], 1))
    )
    share = (within[0] / overall[0]).fillna(0)
    variance = (1 - share) ** 2 * within[2] + share**2 * (overall[2] - within[2])
    by_images = (within[1] - share * overall[1]).sum() / np.sqrt(2 * variance.sum() + 1e-9)
    # Where the groups had the very same pairs, their contradictions show it sooner.
    sides = np.sign(pairs).groupby(level=["low", "high"]).agg(["sum", "size"])
    agreed, shared = sides["sum"] ** 2 - sides["size"], sides["size"] ** 2 - sides["size"]
    return float(max(by_images, -agreed.sum() / np.sqrt(2 * shared.sum() + 1e-9)))


def _of_scores(said: pd.DataFrame, least: float) -> float:
    """How surely two groups' scores of the same images correlate less than `least`."""
    means = said.pivot_table("value", "unit", "group")
    given = means.notna().astype(int)
    shared, correlation = (given.T @ given).to_numpy(), means.corr().fillna(1).to_numpy()
    gap = np.arctanh(least) - np.arctanh(correlation.clip(-0.999, 0.999))
    return float((gap * np.sqrt((shared - 3).clip(0))).max())
