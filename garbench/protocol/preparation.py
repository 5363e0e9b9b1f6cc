"""From a plan to the Task that every method gets, and to what each ranker learns from."""

from dataclasses import replace

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.errors import InputError, warn
from garbench.core.images import Shape
from garbench.core.isolation import CPU
from garbench.core.seeding import generator_for
from garbench.interfaces.base import Base
from garbench.interfaces.corpus import Attribute, Corpus, Part
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.lists import PADDING, Lists
from garbench.interfaces.preferences import PreferenceSource
from garbench.interfaces.prompts import centred
from garbench.interfaces.ranker import Ranker, Subject
from garbench.interfaces.reward import Reward
from garbench.interfaces.task import Proxy, Task
from garbench.planning.choice import Choice
from garbench.planning.datasets import BaseSamples
from garbench.planning.plan import Plan
from garbench.protocol import preferences
from garbench.protocol.base_samples import base_samples
from garbench.protocol.bases import Pretraining
from garbench.protocol.copies import count_copies
from garbench.protocol.draws import UNNAMED, Draw, in_neutral_order, is_secret, told, with_votes
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.official_terms import Standing, terms
from garbench.protocol.preferences import by_prompt
from garbench.protocol.rankers import Fitting, Shipped, Track, unseen
from garbench.protocol.reward_probes import TRIED
from garbench.protocol.rewards import Given, unit_of
from garbench.protocol.slow_bases import warn_if_slow
from garbench.protocol.split import MOST_PAIRS, indices, true_pairs, with_parts
from garbench.protocol.stored_tasks import store_task
from garbench.storage.results import too_few_pairs
from garbench.storage.workspace import Workspace

FEWEST_IMAGES = 5  # in each part


class TaskPreparation:
    """Building this checks whatever can be checked without training."""

    assessor = "judge"
    """The ranker that is to score the samples. Tuning has the validator, and never the judge."""
    encoder: FrozenNetwork[Encoder] | None = None

    def __init__(
        self,
        plan: Plan,
        workspace: Workspace,
        device: torch.device = CPU,
        track: Track = unseen,
    ) -> None:
        self.plan, self.workspace, self._device = plan, workspace, device
        self.doubts: list[str] = []
        self._checked: dict[str, Given] = {}
        self.asked = plan.asked(Part.TRAIN, getattr(plan.dataset.options, "images", 0))
        self.prompts = plan.prompts.at(self.asked) if plan.prompts else []
        """Of each training image."""
        _ = plan.methods  # builds the backbone, which may refuse the images' shape
        base = plan.base if plan.native_shape else None
        pretrained = Pretraining.pretrained(base, plan) if base else None
        if pretrained and pretrained.ready:
            warn_if_slow(plan, pretrained.ready.network, device)
        if pretrained and pretrained.ready and plan.dataset.plugin is BaseSamples:
            ready = replace(pretrained.ready, asked=self.asked)
            drawn = self._stand_ins(ready, plan.dataset.options.images, device, track)
            # With prompts, samples are measured against the base's pool, and all of these train.
            parts = torch.full((len(drawn),), Part.TRAIN) if plan.prompts else None
            corpus = with_parts(Corpus(images=drawn, attributes={}, distinct=True, parts=parts))
        else:
            corpus = with_parts(plan.corpus)
        self.standing = Standing(plan, corpus, self.encoder)
        self.corpus = corpus = self._with_reward(corpus) if plan.spec.reward else corpus
        if not plan.prompts:
            _check_size(corpus)
        drawable = indices(corpus, Part.TRAIN, drawable=True)
        self.drawable = len(drawable)
        self.train = corpus.subset(
            torch.cat([drawable, indices(corpus, Part.TRAIN, drawable=False)])
        )
        self.train = with_votes(self.train) if plan.spec.votes else self.train
        self.source: PreferenceSource = plan.preferences.plugin(plan.preferences.options)
        self.attributes = attributes = list(dict.fromkeys(goal.attribute for goal in plan.goals))
        for attribute in () if plan.spec.reward else attributes:
            self.doubt(*too_few_pairs(attribute, len(true_pairs(corpus, attribute, Part.TEST))))
        self.classes = self.source.classes(self.train, attributes[0])
        self.pretraining, images = pretrained, self.train.images[: self.drawable]
        if plan.base and not pretrained:
            self.pretraining = Pretraining.of(plan.base, images, self.standing.base_file)
        self.base: FrozenNetwork[Base] | None = None
        """Set before a task is made."""
        self._assessors = {
            (role, attribute): self._shipped_or_fitted(role, attribute)
            for attribute in attributes
            for role in ("validator", "judge")
        }
        self._draws: dict[int | None, Draw] = {}
        self.draw()

    def draw(self, seed: int | None = None) -> Draw:
        """What that seed's methods learn from, or else the first seed's."""
        plan, votes = self.plan, self.plan.spec.votes
        seed = (plan.spec.seeds[0] if seed is None else seed) if votes else None
        if seed not in self._draws:
            collected = {}
            for goal, as_told in zip(plan.goals, told(plan), strict=True):
                of = self.source, self.train, goal.attribute
                lists = by_prompt(*of) if plan.prompts else preferences.collect(*of, votes, seed)
                turned = goal.reversed != as_told.reversed
                collected[goal.attribute] = lists.reversed() if turned else lists
            proxies = {
                ("proxy", a): self._shipped_or_fitted("proxy", a, lists)
                for a, lists in collected.items()
            }
            self._draws[seed] = Draw(seed, collected, proxies | self._assessors)
        return self._draws[seed]

    def doubt(self, *sentences: str) -> None:
        """Warn now, and keep them for the board, whose every view shows them."""
        for sentence in sentences:
            warn(sentence)
            self.doubts.append(sentence)

    def stored_task(
        self, draw: Draw, proxies: list[FrozenNetwork[Ranker]], device: torch.device
    ) -> tuple[Task, str]:
        """The task, given a proxy for each goal, and the key that it is stored under."""
        task, identities = self.task(draw, proxies, device), [each.identity for each in proxies]
        files = [draw.fittings["proxy", goal.attribute].key for goal in self.plan.goals]
        base = self.pretraining.key if self.pretraining else None
        stored = (self.plan.backbone, files, identities, base, self.train.images)
        return task, store_task(self.workspace, task, *stored)

    def across_draws(self, any_attribute: bool = False) -> str:
        """With `--votes`, stands for all that the tasks of different seeds have in common."""
        plan, base = self.plan, self.pretraining and self.pretraining.key
        plugins = [choice.identity for choice in (plan.proxy, plan.preferences, plan.backbone)]
        votes = (preferences.collect(self.source, self.train, a).items for a in self.attributes)
        asked = [] if any_attribute else [plan.goals, plan.spec.conditional, [*votes]]
        return digest(terms(plan), plugins, self.train.images, base, *asked)

    def study_key(self, task_key: str) -> str:
        """What options are tuned for: with `--votes`, any draw, and any official attribute."""
        return self.across_draws(not self.standing.departures) if self.plan.spec.votes else task_key

    def task(self, draw: Draw, rankers: list[FrozenNetwork[Ranker]], device: torch.device) -> Task:
        plan, proxies, columns = self.plan, [], []
        groups: list[Lists] = []
        asked = None if self.asked is None else self.asked[: len(self.train)]
        for goal, ranker in zip(told(plan), rankers, strict=True):
            scores = ranker.measure(self.train.images, device, self.workspace, prompts=self.prompts)
            scores = centred(scores, asked)
            collected = draw.collected[goal.attribute]
            lists = preferences.augment(self.source, collected, self.train, goal.attribute, scores)
            groups.append(lists.reversed() if goal.reversed else lists)
            scores = scores[: self.drawable]
            plain = float(scores.double().mean()), float(scores.double().std())
            mean, spread = unit_of(scores) if plan.spec.reward else plain
            scale = (spread or 1.0) * (-1 if goal.reversed else 1)
            proxies.append(Proxy(ranker.network, mean, scale))
            columns.append((scores - mean) / scale)
        items, list_groups = preferences.stack(groups)
        pool = self.train.images
        if self.base:
            base = self.base.network
            codes = self.base.measure(pool, device, self.workspace, "encode")
            if base.prompts and asked is not None:
                codes = base.prompts.write(codes, asked)
            pool = base.stored(base.as_images(codes))
        return Task(
            pool=pool,
            proxy_scores=torch.stack(columns, 1),
            lists=in_neutral_order(items) if is_secret(plan) else items,
            list_groups=list_groups,
            groups=tuple(goal.name for goal in told(plan)),
            conditional=plan.spec.conditional,
            classes=self.classes,
            proxies=proxies,
            backbone=plan.backbone.plugin(plan.backbone.options, Shape(*pool.shape[1:]))
            if self.base
            else plan.networks,
            steps=plan.steps,
            batch_size=plan.batch_size,
            ema=plan.ema,
            preferred_fraction=plan.preferred_fraction,
            base=self.base.network if self.base else None,
            query_limit=plan.spec.queries,
        )

    def _stand_ins(
        self, base: FrozenNetwork[Base], count: int, device: torch.device, track: Track
    ) -> Tensor:
        """They may take hours, so the rewards are tried on a few first."""
        few = base_samples(base, count, device, self.workspace, torch.arange(TRIED))
        subject = Subject(shape=self.plan.shape, attribute=self.plan.goals[0].attribute)
        for choice in (self.plan.proxy, getattr(self.plan, self.assessor)):
            if issubclass(choice.plugin, Reward):
                Given.of(choice, subject, few, prompts=self.prompts).tried(device)
        return base_samples(base, count, device, self.workspace, track=track)

    def _with_reward(self, corpus: Corpus) -> Corpus:
        """The reward's scores are then all that is known of the images."""
        attribute = self.plan.goals[0].attribute
        scores = self._given("proxy", attribute, corpus).scores
        return replace(corpus, attributes={attribute: Attribute(scores=scores)}, labels=None)

    def _given(self, role: str, attribute: str, corpus: Corpus) -> Given:
        """A role's reward. One that is to be used is checked, once."""
        subject = Subject(shape=corpus.shape, attribute=attribute)
        asked = {"prompts": self.prompts}
        asked["every_prompt"] = self.plan.prompts.every if self.plan.prompts else []
        given = Given.of(getattr(self.plan, role), subject, corpus.images, **asked)
        if role in ("proxy", self.assessor) and given.key not in self._checked:
            self._checked[given.key] = checked = given.checked(self._device, self.workspace)
            self.doubt(*checked.doubts)
        return self._checked.get(given.key, given)

    def _shipped_or_fitted(self, role: str, attribute: str, lists: Lists | None = None) -> Fitting:
        file = self.standing.shipped(role, attribute, lists)
        fitting = self.fitting(role, attribute, lists)
        return Shipped.in_place_of(fitting, file) if file else fitting

    def fitting(self, role: str, attribute: str, collected: Lists | None = None) -> Fitting:
        """A proxy learns from what was `collected`, and the others from all that is known."""
        corpus, plan = self.corpus, self.plan
        choice: Choice[Ranker] = getattr(plan, role)
        if issubclass(choice.plugin, Reward):
            return self._given(role, attribute, corpus)
        if role == "proxy":
            assert collected
            known = self.train.attributes[attribute]
            whole = len(collected) == len(known.comparisons or ()) and not plan.spec.votes
            pairs = _with_ties(collected.pairs(MOST_PAIRS), known.ties if whole else None)
            subject = Subject(
                shape=corpus.shape, attribute=UNNAMED if is_secret(plan) else attribute
            )
            used, pairs = pairs.unique(return_inverse=True)
            return Fitting(role, choice, subject, self.train.images[used], pairs)
        class_scores = corpus.attributes[attribute].class_scores
        subject = Subject(shape=corpus.shape, attribute=attribute, class_scores=class_scores)
        pairs = true_pairs(corpus, attribute, Part.TRAIN, Part.WITHHELD)
        if (ties := corpus.attributes[attribute].ties) is not None:
            learned = torch.isin(ties, indices(corpus, Part.TRAIN, Part.WITHHELD)).all(1)
            pairs = _with_ties(pairs, ties[learned])
        if role == "validator" and choice.plugin.convex and len(pairs):
            pairs = pairs[torch.randint(len(pairs), (len(pairs),), generator=generator_for(role))]
        used = (
            pairs.unique() if corpus.labels is None else indices(corpus, Part.TRAIN, Part.WITHHELD)
        )
        labels = None if corpus.labels is None else corpus.labels[used]
        new_index = torch.full((len(corpus),), PADDING).index_put_((used,), torch.arange(len(used)))
        return Fitting(role, choice, subject, corpus.images[used], new_index[pairs], labels)


def _with_ties(pairs: Tensor, ties: Tensor | None) -> Tensor:
    """A tie is half a win each way, so every ranker learns it without knowing of ties."""
    if ties is None or not len(ties):
        return pairs
    ties = Lists(ties).pairs(MOST_PAIRS)
    return torch.cat([pairs, pairs, ties, ties.flip(1)])


def _check_size(corpus: Corpus) -> None:
    for part in (Part.TRAIN, Part.VALIDATION, Part.TEST):
        if (count := len(indices(corpus, part, drawable=True))) < FEWEST_IMAGES:
            copies = count_copies(corpus)
            total = f"{len(corpus)}" + f" ({copies} are copies of others)" * bool(copies)
            raise InputError(
                f"Too few images: of {total}, the {part.name.lower()} part gets {count}, "
                f"and it needs {FEWEST_IMAGES}. Bring at least 50; thousands make good samples."
            )
