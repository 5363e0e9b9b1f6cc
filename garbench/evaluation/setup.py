"""What samples are measured against: the judge's side of a task, or the validator's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.errors import InputError, contained
from garbench.core.images import reduced
from garbench.core.seeding import generator_for
from garbench.evaluation.base_pool import base_pool
from garbench.evaluation.image_set import Images, MeasuringNetworks
from garbench.interfaces.corpus import Corpus, Part
from garbench.interfaces.dataset import Flaws
from garbench.interfaces.metric import Metric, Setting
from garbench.interfaces.ranker import Ranker
from garbench.planning.choice import Choice
from garbench.planning.datasets import BaseSamples
from garbench.planning.plan import Plan, leading_metrics
from garbench.protocol.control_images import blurred
from garbench.protocol.rankers import Track
from garbench.protocol.split import indices
from garbench.storage.keys.versions import raised
from garbench.storage.workspace import Workspace

FEWEST_REFERENCES = 5  # precision and recall look at three neighbours


@dataclass(frozen=True, kw_only=True)
class EvaluationSetup:
    networks: MeasuringNetworks
    conditions: Sequence[int | None]
    """One set of samples is measured for each; `None` stands for an unconditional task."""
    references: dict[int | None, Images]
    reference_note: str
    real: Images
    real_top: dict[int | None, Tensor]
    """Preferred real images that are not in the reference."""
    train: Corpus
    held_out: Corpus
    setting: Setting
    metrics: Sequence[Choice[Metric]]
    samples: int
    key: str
    base: Images | None = None
    originals: Tensor | None = None
    """The private pictures that a sample may copy, if they are at hand."""
    quality: str
    quality_scale: dict[int, list[dict[str, float]]] = field(default_factory=dict)
    """By their number, the quality of sharp and of blurred real images, once it is known."""
    flaws: Flaws = field(default_factory=Flaws)

    def blurred(self, images: Tensor) -> Tensor:
        """Of poor quality, in the dataset's way."""
        return (self.flaws.blurred or blurred)(images)


def settle_metrics(
    plan: Plan, corpus: Corpus, judge: type[Ranker], bins: int | None
) -> tuple[Setting, list[Choice[Metric]]]:
    """The metrics that apply. One that the user named and that does not is an error."""
    shares = plan.spec.target_shares
    class_scores = corpus.attributes[plan.goals[0].attribute].class_scores
    labelled = class_scores is not None and judge.classifies()
    classes = (
        len(set(class_scores or ())) if labelled else bins or (len(shares) if shares else None)
    )
    if shares and classes and len(shares) > classes:
        raise InputError(f"--target-shares lists {len(shares)} classes, and there are {classes}.")
    sign, alone = -1 if plan.goals[0].reversed else 1, labelled and len(plan.goals) == 1
    setting = Setting(
        class_scores=tuple(sign * score for score in class_scores or ()) if alone else None,
        labelled=labelled,
        classes=classes,
        target_shares=shares,
        gives_fid=plan.encoder.plugin.gives_fid,
        panel=judge.has_members(),
        on_base=plan.base is not None,
        prompted=plan.prompts is not None,
    )
    metrics = []
    for choice in plan.metrics:
        reason = None
        with suppress(Exception), contained():  # it fails again when it measures, and alone
            reason = choice.plugin(choice.options).unsupported(setting)
        if reason is None:
            metrics.append(choice)
        elif choice.name in (plan.spec.metrics or ()):
            raise InputError(f"The metric {choice.name} cannot be computed here: {reason}.")
    return setting, metrics


def make_setup(
    plan: Plan,
    corpus: Corpus,
    held_out: Part,
    networks: MeasuringNetworks,
    setting: Setting,
    metrics: Sequence[Choice[Metric]],
    device: torch.device,
    workspace: Workspace,
    pool: Path | None,
    track: Track,
) -> EvaluationSetup:
    """`pool` is the shipped file of the base's measured samples, if one serves this task."""
    parts = {part: corpus.subset(indices(corpus, part, drawable=True)) for part in Part}
    train = corpus.subset(indices(corpus, Part.TRAIN))  # with any that only lists bring to methods
    base = base_pool(networks, plan.samples, device, workspace, pool, track) if plan.base else None
    if base and plan.prompts:  # two sets of the base's samples, with the prompts of a method's
        two = replace(base, workspace=workspace).at(torch.arange(2 * plan.samples)).chunk(2)
        for part, images in zip((Part.VALIDATION, Part.TEST), two, strict=True):
            parts[part] = Corpus(images=images, attributes={})
    authors_reference = plan.spec.preset == "paper" and held_out == Part.TEST and not plan.prompts
    conditions = list(range(len(plan.goals))) if plan.spec.conditional else [None]

    def preferred(part: Corpus, condition: int | None) -> Images:
        judged = Images(part.images, networks, device, workspace)
        goals = range(len(plan.goals)) if condition is None else [condition]
        worth = torch.stack([_percentiles(_worth(part, judged, goal, setting)) for goal in goals])
        return replace(judged.subset(_top(worth.mean(0), plan.preferred_fraction)), known={})

    source = parts[Part.TRAIN if authors_reference else held_out]
    references = {c: preferred(source, c) for c in conditions}
    real = Images(parts[Part.VALIDATION].images, networks, device, workspace)
    apart = parts[Part.VALIDATION]
    if held_out == Part.VALIDATION:  # those are the validator's reference, so take training images
        order = torch.randperm(len(parts[Part.TRAIN]), generator=generator_for("real-top"))
        enough = max(len(apart), round(plan.samples / plan.preferred_fraction))
        apart = parts[Part.TRAIN].subset(order[:enough])
    # Computed now, so that no worker computes them again.
    for reference in references.values():
        _ = reference.features
    for goal in range(len(plan.goals)):
        _ = real.seen_for(goal).scores, real.seen_for(goal).proxy_scores
    sizes = " and ".join(f"{len(reference.images):,}" for reference in references.values())
    origin = "training images, as in the paper" if authors_reference else "held-out images"
    every = [each.identity for each in (*networks.judges, *networks.proxies, networks.base) if each]
    # The networks' identities say as much, and the first release's keys lack these.
    keyed_setting = {
        k: v for k, v in vars(setting).items() if k not in ("panel", "on_base", "prompted")
    }
    return EvaluationSetup(
        networks=networks,
        conditions=conditions,
        references={c: replace(images, workspace=None) for c, images in references.items()},
        reference_note=f"{sizes} preferred {origin}",
        real=replace(real, workspace=None),
        real_top={c: (real if plan.prompts else preferred(apart, c)).images for c in conditions},
        base=base,
        train=(train := replace(train, images=reduced(train.images))),
        originals=_originals(plan, corpus, train),
        held_out=replace(parts[held_out], images=reduced(parts[held_out].images)),
        setting=setting,
        metrics=metrics,
        samples=plan.samples,
        quality=leading_metrics(plan.spec)[1],
        flaws=plan.source.flaws,
        key=digest(
            [*every, networks.encoder.identity],
            [(part.images, part.labels) for part in (train, parts[held_out])],
            [images.images for images in (real, *references.values())],
            (plan.goals, conditions, plan.preferred_fraction, keyed_setting),
            *raised("protocol"),
        ),
    )


def _originals(plan: Plan, corpus: Corpus, train: Corpus) -> Tensor | None:
    if plan.base and plan.dataset.plugin is BaseSamples:
        return train.images[:0] if plan.base.plugin.is_public(plan.base.options) else None
    # A pretrained base may have learned from any part.
    return reduced(corpus.images) if plan.native_shape else train.images


def _worth(part: Corpus, judged: Images, goal: int, setting: Setting) -> Tensor:
    """The true classes where there are any, so that no misread image enters a reference."""
    wanted = judged.networks.goals[goal]
    true = part.true_scores(wanted.attribute) if setting.labelled else None
    if true is None:
        return judged.seen_for(goal).scores
    return -true if wanted.reversed else true


def _percentiles(values: Tensor) -> Tensor:
    return torch.searchsorted(values.sort().values, values.contiguous()) / len(values)


def _top(worth: Tensor, fraction: float) -> Tensor:
    """The best images, as near to `fraction` as can be without parting ties."""
    levels, counts = worth.unique(return_counts=True)
    at_or_above = counts.flip(0).cumsum(0).flip(0)
    miss = (at_or_above - fraction * len(worth)).abs()
    miss[at_or_above < FEWEST_REFERENCES] = torch.inf
    return worth.ge(levels[miss.argmin()])
