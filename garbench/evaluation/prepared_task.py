"""Prepares, once, everything that the jobs of a task share."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch

from garbench.core.digest import digest
from garbench.core.errors import InputError
from garbench.core.images import SMALL
from garbench.core.isolation import CPU
from garbench.core.machine import usable_memory
from garbench.core.seeding import seed_everything
from garbench.evaluation.base_pool import pool_file
from garbench.evaluation.controls import failed_controls
from garbench.evaluation.image_set import MeasuringNetworks
from garbench.evaluation.setup import EvaluationSetup, make_setup, settle_metrics
from garbench.interfaces.corpus import Part
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.ranker import Ranker
from garbench.interfaces.task import Task
from garbench.planning.choice import Choice
from garbench.planning.plan import Plan, drift_metric, leading_metrics
from garbench.protocol.draws import Draw, is_secret
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.preparation import TaskPreparation
from garbench.protocol.rankers import Shipped, Track, examine, unseen
from garbench.protocol.rewards import Given
from garbench.storage.official import OfficialTasks
from garbench.storage.results import Board
from garbench.storage.workspace import Workspace

Assessor = Literal["judge", "validator"]
MEASURING_BYTES = 32_000  # for each sample: its features, and its distances to a batch of others


@dataclass(frozen=True)
class PreparedTask:
    """A Task, and how its samples are measured. It can be pickled and sent to a worker."""

    task: Task
    task_key: str
    setup: EvaluationSetup
    board: Board
    study_key: str = ""


class Preparation(TaskPreparation):
    """Building this checks whatever can be checked without training; `finish` does the rest."""

    encoder: FrozenNetwork[Encoder]

    def __init__(
        self,
        plan: Plan,
        workspace: Workspace,
        assessor: Assessor = "judge",
        device: torch.device = CPU,
        track: Track = unseen,
        encoder: FrozenNetwork[Encoder] | None = None,
    ) -> None:
        _check_memory(plan)
        self.encoder, self.assessor = encoder or load_encoder(plan), assessor
        super().__init__(plan, workspace, device, track)
        first, fittings = plan.goals[0].attribute, self.draw().fittings
        roles = {"proxy": "proxy", "judge": assessor}
        self.rankers = {role: fittings[own, first].choice for role, own in roles.items()}
        judge = self.rankers["judge"].plugin
        if judge is self.rankers["proxy"].plugin and not plan.spec.reward:
            self.doubt(
                f"The proxy and the judge are both {judge.name}, so a method that fools the "
                "proxy may fool the judge too."
            )
        self.setting, self.metrics = settle_metrics(plan, self.corpus, judge, self.classes)
        self.needed = [key for key in fittings if key[0] in ("proxy", assessor)]
        for key in self.needed:
            fittings[key].fetch(workspace)
        if self.pretraining:
            self.pretraining.fetch(workspace)

    @property
    def official(self) -> OfficialTasks | None:
        """The tasks that this is one of."""
        return None if self.standing.departures else self.standing.tasks

    @property
    def notice(self) -> str:
        """Which board the results will be on."""
        task = f"{self.plan.dataset_name} · {','.join(goal.name for goal in self.plan.goals)}"
        task += f" · on {self.plan.base_name}" if self.plan.base else ""
        task += f" · {self.plan.spec.votes:,} votes" if self.plan.spec.votes else ""
        if self.official and self.assessor != "judge":
            return f"{task} has the official terms, with the validator in the judge's place."
        if self.official:
            return f"{task} is on the official board, version {self.official.version}."
        return f"{task} is not on an official board: {'; '.join(self.standing.departures)}."

    def finish(self, device: torch.device, track: Track, draw: Draw | None = None) -> PreparedTask:
        draw, rankers = draw or self.draw(), {}
        for key, fitting in draw.fittings.items():
            if key in self.needed:
                rankers[key] = fitting.fit(self.workspace, device, track)
            elif (
                key[0] == "validator"
                and not self.plan.spec.reward
                and (stored := fitting.stored(self.workspace))
            ):
                rankers[key] = stored  # tuning has fitted it, so the board may as well report it
        proxies, judges = (
            [rankers[role, goal.attribute] for goal in self.plan.goals]
            for role in ("proxy", self.assessor)
        )
        if self.pretraining and not self.base:
            self.base = self.pretraining.fit(self.workspace, device, track)
        task, task_key = self.stored_task(draw, proxies, device)
        held_out = Part.TEST if self.assessor == "judge" else Part.VALIDATION
        base = self.base and replace(self.base, asked=self.plan.asked(held_out, self.plan.samples))
        setup = make_setup(
            self.plan,
            self.corpus,
            held_out,
            MeasuringNetworks(
                self.plan.goals, judges, proxies, self.encoder, base, is_secret(self.plan)
            ),
            self.setting,
            self.metrics,
            device,
            self.workspace,
            pool_file(self.official) if self.official else None,
            track,
        )
        self._try_controls(setup)
        board = self._board(rankers, task_key, setup, device)
        return PreparedTask(task, task_key, setup, board, self.study_key(task_key))

    def _try_controls(self, setup: EvaluationSetup) -> None:
        spec = self.plan.spec
        if self.assessor != "judge" or (spec.preset == "smoke" and not spec.judge):
            return  # that preset's own judge is a toy
        for index, goal in enumerate(self.plan.goals):
            if not isinstance(self._assessors["judge", goal.attribute], Shipped | Given):
                real = replace(setup.real, workspace=self.workspace).seen_for(index)
                self.doubt(*failed_controls(real, setup.flaws))

    def _board(
        self,
        rankers: dict[tuple[str, str], FrozenNetwork[Ranker]],
        task_key: str,
        setup: EvaluationSetup,
        device: torch.device,
    ) -> Board:
        plan, spec = self.plan, self.plan.spec
        sort_by, quality, _ = leading_metrics(spec)
        reports = {}
        for (role, attribute), ranker in rankers.items():
            on_test = self.assessor == "judge" and role != "validator"
            part = Part.TEST if on_test else Part.VALIDATION
            goal = plan.goals[0] if role == "proxy" and is_secret(plan) else None
            report = examine(ranker, self.corpus, part, device, self.workspace, goal)
            reports[role if len(self.attributes) == 1 else f"{role}/{attribute}"] = report
            if role == self.assessor and not isinstance(self._assessors[role, attribute], Given):
                self.doubt(*report.doubts(role, attribute))
        official = self.official if self.assessor == "judge" else None
        plugins = (plan.dataset, plan.preferences, plan.backbone, plan.proxy, plan.judge)
        shared: dict[str, Choice[Any]] = {c.role: c for c in (*plugins, plan.encoder)}
        shared |= self.rankers
        shared |= {"base": self.pretraining.choice} if self.pretraining else {}
        asked, kind = setup.networks.asked, "unseen prompts" if spec.prompts else "classes"
        return Board(
            key=self._board_key(official, task_key, setup),
            official=official.version if official else None,
            base=self.base and f"{plan.base_name} {self.base.identity[:8]}",
            drift=drift_metric(spec),
            queries=spec.queries,
            votes=spec.votes,
            prompts=None if asked is None else f"{len(asked.unique()):,} {kind}",
            dataset=plan.dataset_name,
            attr=",".join(goal.name for goal in plan.goals),
            conditional=spec.conditional,
            preset=spec.preset,
            precision=spec.precision,
            steps=plan.steps,
            batch_size=plan.batch_size,
            ema=plan.ema,
            preferred_fraction=plan.preferred_fraction,
            samples=plan.samples,
            classes=self.setting.classes,
            target_shares=spec.target_shares,
            preferences=plan.preferences.label,
            backbone=plan.backbone.label,
            encoder=f"{plan.encoder.name} {self.encoder.identity[:8]}",
            reference=setup.reference_note,
            rankers=reports,
            doubts=list(dict.fromkeys(self.doubts)),
            sort_by=sort_by,
            quality=quality,
            facts=dict(self.corpus.facts),
            options={
                role: {"name": choice.name, **choice.values} for role, choice in shared.items()
            },
        )

    def _board_key(self, official: OfficialTasks | None, task: str, setup: EvaluationSetup) -> str:
        """An official one is declared. Any other stands for all that its seeds have in common."""
        plan, judges = self.plan, [each.identity for each in setup.networks.judges]
        if official:
            return official.board_key(plan.goals[0].name)
        if plan.spec.votes:
            return digest(self.across_draws(), (judges, self.encoder.identity))
        return digest(task, setup.key, plan.spec.preset, plan.spec.precision, plan.samples)


def load_encoder(plan: Plan) -> FrozenNetwork[Encoder]:
    choice = plan.encoder
    seed_everything("encoder")
    encoder = choice.plugin(choice.options).eval().requires_grad_(False)
    plain = (bool, int, float, str, tuple)  # its weights stand for any file that it names
    options = {k: v for k, v in choice.options if isinstance(v, plain) and k in choice.keyed}
    return FrozenNetwork(encoder, digest(encoder.state_dict(), options, choice.code))


def _check_memory(plan: Plan) -> None:
    conditions = len(plan.goals) if plan.spec.conditional else 1
    pixels = math.prod(min(side, SMALL) for side in plan.shape)
    needed = plan.samples * conditions * (2 * pixels + MEASURING_BYTES)  # metrics get copies
    if needed > (memory := usable_memory().total):
        raise InputError(
            f"{plan.samples:,} samples take about {needed / 1e9:.0f} GB, and this machine has "
            f"{memory / 1e9:.0f} GB of memory. Lower --samples."
        )
