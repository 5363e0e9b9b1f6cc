"""Takes requests from their specs to prepared tasks, and checks them all before any trains."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch

from garbench.core.digest import digest
from garbench.core.errors import InputError, contained, describe
from garbench.evaluation.prepared_task import Assessor, Preparation, PreparedTask
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.faults import find_fault
from garbench.planning.benchmarks import board_specs, find_benchmark
from garbench.planning.plan import Plan, make_plan
from garbench.planning.sharing import share_images, terms_of
from garbench.planning.spec import Spec
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.reporting.progress import Display
from garbench.storage.workspace import Workspace
from garbench.training.devices import release_memory
from garbench.training.events import Progress

A = TypeVar("A")
B = TypeVar("B")


class Preparer:
    """Its tasks share their images and their encoder."""

    def __init__(
        self, workspace: Workspace, data: Path, device: torch.device, display: Display
    ) -> None:
        self.workspace, self.data, self.device, self.display = workspace, data, device, display
        self._loaded: dict[str, Plan] = {}
        self._encoders: dict[str, FrozenNetwork[Encoder]] = {}

    def plan(self, spec: Spec) -> Plan:
        return make_plan(spec, self.data, self.workspace.cache)

    def plans(self, specs: Sequence[Spec], failures: list[str]) -> list[Plan]:
        """One for each board that they ask for, with its data. Every missing dataset is named."""
        specs = [each for spec in specs for each in board_specs(spec)]
        plans, missing = list(_each(self.plan, dict(enumerate(specs)), failures).values()), []
        for plan in {p.dataset_name: p for p in plans if p.spec.benchmark}.values():
            try:
                self.with_images(plan)
            except InputError as error:
                missing.append(str(error))
        if missing:
            raise InputError("\n".join(missing))
        return plans

    def prepare(self, plan: Plan, assessor: Assessor = "judge") -> PreparedTask:
        """For its first seed."""
        return self.finish(self.check(plan, assessor), plan.spec.seeds[:1])[plan.spec.seeds[0]]

    def prepare_all(
        self, specs: Sequence[Spec], failures: list[str]
    ) -> list[tuple[Plan, dict[int, PreparedTask]]]:
        """Each plan, with the task of each of its seeds."""
        plans, seeds = self.plans(specs, failures), defaultdict[str, list[int]](list)
        for plan in plans:
            seeds[terms_of(plan)] += plan.spec.seeds
        # Every task is checked, and only then is the first ranker trained.
        checked = _each(self.check, {terms_of(plan): plan for plan in plans}, failures)
        pairs = {terms: (each, seeds[terms]) for terms, each in checked.items()}
        ready = _each(lambda pair: self.finish(*pair), pairs, failures, started=True)
        return [
            (plan, {seed: ready[terms_of(plan)][seed] for seed in plan.spec.seeds})
            for plan in plans
            if terms_of(plan) in ready
        ]

    def with_images(self, plan: Plan) -> Plan:
        return share_images(plan, self._loaded)

    def check(self, plan: Plan, assessor: Assessor = "judge") -> Preparation:
        """Whatever can be checked without training. It says which board the plan is on."""
        self.display.update("prepare", "data", Progress("loading"))
        if plan.spec.benchmark and find_benchmark(plan.spec.benchmark).validated:
            assessor = "validator"
        preparation = Preparation(
            self.with_images(plan),
            self.workspace,
            assessor,
            self.device,
            self.display.track,
            self._encoders.get(encoder := digest(plan.encoder.identity)),
        )
        self._encoders[encoder] = preparation.encoder
        self.display.say_once(preparation.notice)
        return preparation

    def finish(self, preparation: Preparation, seeds: Sequence[int]) -> dict[int, PreparedTask]:
        self.display.remove("prepare")
        draws = {draw.seed: draw for draw in map(preparation.draw, seeds)}
        ready = {
            k: preparation.finish(self.device, self.display.track, d) for k, d in draws.items()
        }
        release_memory(self.device)
        return {seed: ready[preparation.draw(seed).seed] for seed in seeds}


def _each(
    work: Callable[[A], B], tasks: dict[Any, A], failures: list[str], started: bool = False
) -> dict[Any, B]:
    """A plugin that breaks costs only the tasks that use it.

    Bad input still stops them all, unless long work has `started`.
    """
    done, errors = {}, []
    for key, task in tasks.items():
        try:
            with contained():
                done[key] = work(task)
        except Exception as error:
            if isinstance(error, InputError) and not started:
                raise
            errors.append(error)
    if not done:
        raise errors[0]
    for each in errors:
        fault = find_fault(each)
        failures.append(fault.message(each) if fault else f"A task failed: {describe(each)}")
    return done
