"""Prepares, once, everything that the jobs of a task share."""

from dataclasses import dataclass
from typing import Literal

import torch

from garbench.errors import InputError, warn
from garbench.evaluation.image_set import Instruments
from garbench.evaluation.yardstick import Yardstick, make_yardstick, settle_metrics
from garbench.interfaces.corpus import Corpus, Part
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.lists import PADDING, Lists
from garbench.interfaces.preferences import PreferenceSource
from garbench.interfaces.ranker import Ranker, Subject
from garbench.interfaces.task import Proxy, Task
from garbench.planning.plan import Plan
from garbench.protocol import preferences
from garbench.protocol.instrument import Instrument
from garbench.protocol.rankers import Fitting, Track, examine
from garbench.protocol.split import indices, true_pairs, with_parts
from garbench.results import Board
from garbench.seeding import generator_for
from garbench.storage.digest import digest
from garbench.storage.tasks import store_task
from garbench.storage.workspace import Workspace

Assessor = Literal["judge", "validator"]
FEWEST_IMAGES = 5  # in each part
TRUSTED_PAIRS = 100  # held out; fewer leave an accuracy uncertain by more than ±10 points
TRUSTED_ACCURACY = 0.65


@dataclass(frozen=True)
class Bench:
    """A Task, and how its samples are measured. It can be pickled and sent to a worker."""

    task: Task
    task_key: str
    yardstick: Yardstick
    board: Board


class Preparation:
    """Building this checks whatever can be checked without training; `bench` does the rest."""

    def __init__(self, plan: Plan, workspace: Workspace, assessor: Assessor = "judge") -> None:
        self.plan, self.workspace, self.assessor = plan, workspace, assessor
        self.corpus = corpus = with_parts(plan.corpus)
        _check_size(corpus)
        _ = plan.methods  # builds the backbone, which may refuse the images' shape
        drawable = indices(corpus, Part.TRAIN, drawable=True)
        self.drawable = len(drawable)
        self.train = corpus.subset(
            torch.cat([drawable, indices(corpus, Part.TRAIN, drawable=False)])
        )
        self.source: PreferenceSource = plan.preferences.plugin(plan.preferences.options)
        attributes = list(dict.fromkeys(goal.attribute for goal in plan.goals))
        for attribute in attributes:
            _warn_if_few(corpus, attribute)
        self.collected = {a: preferences.collect(self.source, self.train, a) for a in attributes}
        self.classes = self.source.classes(self.train, attributes[0])
        self.setting, self.metrics = settle_metrics(plan, self.classes)
        self.fittings = {
            (role, attribute): self._fitting(role, attribute)
            for attribute in attributes
            for role in ("proxy", "validator", "judge")
            if role != "judge" or assessor == "judge"
        }
        self.encoder = _load_encoder(plan)
        for fitting in self.fittings.values():
            fitting.fetch(workspace)

    def bench(self, device: torch.device, track: Track) -> Bench:
        rankers = {k: f.fit(self.workspace, device, track) for k, f in self.fittings.items()}
        proxies = [rankers["proxy", goal.attribute] for goal in self.plan.goals]
        task = self._task(proxies, device)
        task_key = store_task(
            self.workspace,
            task,
            self.plan.backbone,
            [self.fittings["proxy", goal.attribute].key for goal in self.plan.goals],
            [proxy.identity for proxy in proxies],
        )
        judges = [rankers[self.assessor, goal.attribute] for goal in self.plan.goals]
        yardstick = make_yardstick(
            self.plan,
            self.corpus,
            Part.TEST if self.assessor == "judge" else Part.VALIDATION,
            Instruments(self.plan.goals, judges, proxies, self.encoder),
            self.setting,
            self.metrics,
            device,
            self.workspace.cache,
        )
        return Bench(task, task_key, yardstick, self._board(rankers, task_key, yardstick, device))

    def _fitting(self, role: str, attribute: str) -> Fitting:
        corpus, plan = self.corpus, self.plan
        if role == "proxy":
            pairs = self.collected[attribute].pairs(200_000)
            subject = Subject(shape=corpus.shape, attribute=attribute)
            used, pairs = pairs.unique(return_inverse=True)
            return Fitting(role, plan.proxy, subject, self.train.images[used], pairs)
        class_scores = corpus.attributes[attribute].class_scores
        subject = Subject(shape=corpus.shape, attribute=attribute, class_scores=class_scores)
        pairs = true_pairs(corpus, attribute, Part.TRAIN, Part.WITHHELD)
        if role == "validator" and plan.judge.plugin.convex and len(pairs):
            pairs = pairs[torch.randint(len(pairs), (len(pairs),), generator=generator_for(role))]
        used = (
            pairs.unique() if corpus.labels is None else indices(corpus, Part.TRAIN, Part.WITHHELD)
        )
        labels = None if corpus.labels is None else corpus.labels[used]
        new_index = torch.full((len(corpus),), PADDING).index_put_((used,), torch.arange(len(used)))
        return Fitting(role, plan.judge, subject, corpus.images[used], new_index[pairs], labels)

    def _task(self, rankers: list[Instrument[Ranker]], device: torch.device) -> Task:
        plan, proxies, columns = self.plan, [], []
        groups: list[Lists] = []
        for goal, ranker in zip(plan.goals, rankers, strict=True):
            scores = ranker.measure(self.train.images, device, self.workspace.cache)
            collected = self.collected[goal.attribute]
            lists = preferences.augment(self.source, collected, self.train, goal.attribute, scores)
            groups.append(lists.reversed() if goal.reversed else lists)
            scores = scores[: self.drawable]
            spread = float(scores.double().std()) or 1.0
            mean, scale = float(scores.double().mean()), -spread if goal.reversed else spread
            proxies.append(Proxy(ranker.network, mean, scale))
            columns.append((scores - mean) / scale)
        items, list_groups = preferences.stack(groups)
        return Task(
            pool=self.train.images,
            proxy_scores=torch.stack(columns, 1),
            lists=items,
            list_groups=list_groups,
            groups=tuple(goal.name for goal in plan.goals),
            conditional=plan.spec.conditional,
            classes=self.classes,
            proxies=proxies,
            backbone=plan.networks,
            steps=plan.steps,
            batch_size=plan.batch_size,
            ema=plan.ema,
            preferred_fraction=plan.preferred_fraction,
        )

    def _board(
        self,
        rankers: dict[tuple[str, str], Instrument[Ranker]],
        task_key: str,
        yardstick: Yardstick,
        device: torch.device,
    ) -> Board:
        plan, spec, usual = self.plan, self.plan.spec, self.plan.conventions
        reports = {}
        for (role, attribute), ranker in rankers.items():
            on_test = self.assessor == "judge" and role != "validator"
            part = Part.TEST if on_test else Part.VALIDATION
            report = examine(ranker, self.corpus, part, device, self.workspace.cache)
            reports[role if len(self.collected) == 1 else f"{role}/{attribute}"] = report
            if role == self.assessor and (report.accuracy or 0) < TRUSTED_ACCURACY:
                warn(f"The {role} for {attribute!r} is {report.summary}: do not trust its scores.")
        return Board(
            key=digest(task_key, yardstick.key, spec.preset, spec.precision, plan.samples),
            dataset=plan.dataset_name,
            attr=",".join(goal.name for goal in plan.goals),
            conditional=spec.conditional,
            preset=spec.preset,
            precision=spec.precision,
            steps=plan.steps,
            batch_size=plan.batch_size,
            ema=plan.ema,
            samples=plan.samples,
            classes=self.setting.classes,
            target_shares=spec.target_shares,
            preferences=plan.preferences.label,
            backbone=plan.backbone.label,
            encoder=f"{plan.encoder.name} {self.encoder.identity[:8]}",
            reference=yardstick.reference_note,
            rankers=reports,
            sort_by=usual.mix_metric if spec.target_shares else usual.preference_metric,
            quality=usual.quality_metric,
            facts=dict(self.corpus.facts),
            options={
                choice.role: {"name": choice.name, **choice.values}
                for choice in (
                    *(plan.dataset, plan.preferences, plan.backbone),
                    *(plan.proxy, plan.judge, plan.encoder),
                )
            },
        )


def _load_encoder(plan: Plan) -> Instrument[Encoder]:
    choice = plan.encoder
    encoder = choice.plugin(choice.options).eval().requires_grad_(False)
    options = {k: v for k, v in choice.options if isinstance(v, bool | int | float | str | tuple)}
    return Instrument(encoder, digest(encoder.state_dict(), options, choice.code))


def _check_size(corpus: Corpus) -> None:
    for part in (Part.TRAIN, Part.VALIDATION, Part.TEST):
        if (count := len(indices(corpus, part, drawable=True))) < FEWEST_IMAGES:
            raise InputError(
                f"Too few images: of {len(corpus)}, the {part.name.lower()} part gets {count}, "
                f"and it needs {FEWEST_IMAGES}. Bring at least 50; thousands make good samples."
            )


def _warn_if_few(corpus: Corpus, attribute: str) -> None:
    if (count := len(true_pairs(corpus, attribute, Part.TEST))) < TRUSTED_PAIRS:
        warn(
            f"Too few comparisons for a trustworthy judge of {attribute!r}: {count} are held out "
            f"to test it, and it takes {TRUSTED_PAIRS}."
        )
