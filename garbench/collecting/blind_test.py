"""Finished runs against each other and against real images."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from garbench.collecting.contest import Contest, Vote
from garbench.core.digest import digest
from garbench.core.errors import InputError, unknown
from garbench.core.isolation import CPU
from garbench.evaluation.image_set import judged
from garbench.planning.datasets import Goal
from garbench.protocol.rankers import load_ranker
from garbench.protocol.stored_tasks import training_images
from garbench.runs.finished_runs import find_run
from garbench.runs.history import recorded_results
from garbench.runs.rankers_file import stored_rankers
from garbench.runs.sampler import load
from garbench.storage import record
from garbench.storage.results import REAL, Board, Result, Tally
from garbench.storage.workspace import Workspace

MOST_SAMPLES = 1000  # of each run


class BlindTest(Contest):
    """An image's name is its run's key, or `real`, then a slash and a number."""

    def __init__(
        self, workspace: Workspace, wanted: Sequence[str], attr: str | None, out: Path | None
    ) -> None:
        runs = {run.key: run for run in (find_run(workspace, name) for name in wanted)}
        self.workspace, self.results = workspace, _on_one_board(workspace, list(runs))
        board = self.results[0].board
        self.goal = goal = _goal(board, attr)
        self.file = out or workspace.path("votes", digest(board.key, goal.name), suffix=".csv")
        self.source = digest(str(out.resolve())) if out else ""
        condition, count = (
            goal.name if board.conditional else None,
            min(board.samples, MOST_SAMPLES),
        )
        self.images = {
            key: load(key, workspace=workspace.root).sample(count, condition) for key in runs
        }
        self.images[REAL] = training_images(workspace, next(iter(runs.values())).facts["task"])
        report = board.rankers.get("judge") or board.rankers[f"judge/{goal.attribute}"]
        files = [
            path for path, weights, _ in stored_rankers(workspace) if weights == report.weights
        ]
        if not files:
            raise InputError("The board's judge is missing. Repeat its `garbench run`.")
        self.judge = load_ranker(files[0])
        self.identity = digest(sorted(runs), goal.name)
        if goal.attribute != "preference":
            self.usual_question = (
                f"Which is {'less' if goal.reversed else 'more'} {goal.attribute}?"
            )

    def draw(self, rng: random.Random) -> list[str]:
        sources = rng.sample(sorted(self.images), 2)
        return [f"{source}/{rng.randrange(len(self.images[source]))}" for source in sources]

    def image(self, name: str) -> Tensor:
        source, _, number = name.partition("/")
        return self.images[source][int(number)]

    def facts(self, left: str, right: str) -> Vote:
        pair = torch.stack([self.image(left), self.image(right)])
        first, second = judged(self.judge, self.goal, partial(self.judge.measure, pair, CPU, None))
        return {"judge": "tie" if first == second else "left" if first > second else "right"}

    def changed(self, votes: list[Vote]) -> None:
        """Puts each run's tallies on the board."""
        for result in self.results:
            own = _tallies(result.key, votes, self.goal.name, self.source)
            record.set_tallies(self.workspace, result, (self.goal.name, self.source), own)


def _on_one_board(workspace: Workspace, keys: list[str]) -> list[Result]:
    by_board: dict[str, dict[str, Result]] = defaultdict(dict)
    for result in recorded_results(workspace):
        if result.key in keys and not result.error:
            by_board[result.board.key][result.key] = result
    if not (shared := [found for found in by_board.values() if len(found) == len(keys)]):
        raise InputError("These runs share no board. Name runs of one task, by their keys.")
    return list(max(shared, key=lambda found: bool(found[keys[0]].board.official)).values())


def _goal(board: Board, attr: str | None) -> Goal:
    names = board.attr.split(",")
    if attr is None and names[1:]:
        raise InputError(f"A test asks one question. Give --attr, one of {', '.join(names)}.")
    if (name := attr or names[0]) not in names:
        raise unknown("attribute", name, names)
    return Goal(name, name.removeprefix("not-"), name.startswith("not-"))


def _tallies(key: str, votes: list[Vote], attr: str, source: str) -> list[Tally]:
    found: dict[str, Tally] = {}
    for vote in votes:
        for side, other in (("left", "right"), ("right", "left")):
            if vote[side].partition("/")[0] == key and vote["choice"] != "skip":
                against = vote[other].partition("/")[0]
                first = votes[0]["ballot"]
                blank = Tally(against=against, attr=attr, source=source, first_ballot=first)
                tally = found.setdefault(against, blank)
                tally.won += vote["choice"] == side
                tally.lost += vote["choice"] == other
                tally.tied += vote["choice"] == "tie"
                tally.judge_agreed += vote["choice"] == vote.get("judge") != "tie"
    return list(found.values())
