"""Finished runs against each other and against real images."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from garbench.collecting.contest import Contest
from garbench.core.digest import digest
from garbench.core.errors import InputError, unknown
from garbench.core.isolation import CPU
from garbench.evaluation.image_set import judged
from garbench.interfaces.ranker import Ranker
from garbench.planning.datasets import Goal
from garbench.planning.registry import installed
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.rankers import Absent, load_ranker
from garbench.protocol.stored_tasks import training_images
from garbench.reporting.boards.rows import make_rows
from garbench.runs.finished_runs import find_run
from garbench.runs.history import recorded_results
from garbench.runs.rankers_file import stored_rankers
from garbench.runs.sampler import load
from garbench.storage.results import REAL, Board, Result
from garbench.storage.tallies import usual_file
from garbench.storage.votes import BLIND_NAME, Vote
from garbench.storage.workspace import Workspace

MOST_SAMPLES = 1000  # of each run


class BlindTest(Contest):
    """An image's name is its run's key, or `real`, then a slash and a number."""

    def __init__(self, workspace: Workspace, wanted: Sequence[str], attr: str | None) -> None:
        runs = {run.key: run for run in (find_run(workspace, name) for name in wanted)}
        results = _on_one_board(workspace, list(runs))
        self.board = board = results[0].board
        self.goal = goal = _goal(board, attr)
        self.file = usual_file(workspace, board.key, goal.name)
        if board.prompts:
            raise InputError("The voting page shows no prompts, so it cannot compare these runs.")
        self.judge = _judge(workspace, board, goal)
        condition = goal.name if board.conditional else None
        count = min(board.samples, MOST_SAMPLES)
        self.images = {
            key: load(key, workspace=workspace.root).sample(count, condition) for key in runs
        }
        self.images[REAL] = training_images(workspace, next(iter(runs.values())).facts["task"])
        self.names = [f"{key}/{n}" for key, each in self.images.items() for n in range(len(each))]
        self.salt, self.usual_question = digest(board.key, goal.name), _question(board, goal)
        measured = {name: found for r in results for name, found in r.measurements.items()}
        self.rows = [[r.key for r in row.results] for row in make_rows(results, [], measured)]

    def draw(self, rng: random.Random) -> list[str]:
        """From two rows, since a board pools the seeds of one."""
        sources = [rng.choice(seeds) for seeds in rng.sample([*self.rows, [REAL]], 2)]
        return [f"{source}/{rng.randrange(len(self.images[source]))}" for source in sources]

    def may_meet(self, first: str, second: str) -> bool:
        sources = {name.partition("/")[0] for name in (first, second)}
        return not any(sources.issubset(seeds) for seeds in [*self.rows, [REAL]])

    def image(self, name: str) -> Tensor:
        source, _, number = name.partition("/")
        return self.images[source][int(number)]

    def content(self, name: str) -> str | None:
        """Of any run's image, since tests of other runs share the file."""
        return digest(name) if BLIND_NAME.fullmatch(name) else None

    def facts(self, left: str, right: str) -> Vote:
        pair = torch.stack([self.image(left), self.image(right)])
        first, second = judged(self.judge, self.goal, partial(self.judge.measure, pair, CPU, None))
        return {"judge": "tie" if first == second else "left" if first > second else "right"}


def _on_one_board(workspace: Workspace, keys: list[str]) -> list[Result]:
    by_board: dict[str, dict[str, Result]] = defaultdict(dict)
    for result in recorded_results(workspace):
        if result.key in keys and not result.error:
            by_board[result.board.key][result.key] = result
    if not (shared := [found for found in by_board.values() if len(found) == len(keys)]):
        raise InputError("These runs share no board. Name runs of one task, by their keys.")
    return list(max(shared, key=lambda found: bool(found[keys[0]].board.official)).values())


def _judge(workspace: Workspace, board: Board, goal: Goal) -> FrozenNetwork[Ranker]:
    report = board.rankers.get("judge") or board.rankers[f"judge/{goal.attribute}"]
    files = [path for path, weights, _ in stored_rankers(workspace) if weights == report.weights]
    if not files:
        raise InputError("The board's judge is missing. Repeat its `garbench run`.")
    judge = load_ranker(files[0])
    if isinstance(judge.network, Absent):
        raise InputError(
            "Each vote is compared with the judge's, and this board's judge is a function that "
            "garbench does not store. Repeat the run with an installed reward as its --judge."
        )
    return judge


def _goal(board: Board, attr: str | None) -> Goal:
    names = board.attr.split(",")
    if attr is None and names[1:]:
        raise InputError(f"A test asks one question. Give --attr, one of {', '.join(names)}.")
    if (name := attr or names[0]) not in names:
        raise unknown("attribute", name, names)
    return Goal(name, name.removeprefix("not-"), name.startswith("not-"))


def _question(board: Board, goal: Goal) -> str:
    dataset = installed().known("dataset").get(board.options.get("dataset", {}).get("name", ""))
    worded = {"preference": Contest.usual_question, "not-preference": "Which do you like less?"}
    worded |= getattr(dataset, "questions", {})
    plain = f"Which fits “{goal.attribute}” {'less' if goal.reversed else 'better'}?"
    return worded.get(goal.name, plain)
