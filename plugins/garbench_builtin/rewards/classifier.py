"""One class of a pretrained image classifier, as a reward."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import garbench
from garbench import InputError, Reward, Subject, laid_out
from garbench_builtin.pretrained import load_into, read_weights, weights_file


class ClassReward(Reward):
    """The log-probability that a timm model gives one class."""

    name = "classifier"
    version = 1

    class Options(garbench.Options):
        source: str
        """MODEL:CLASS, as in resnet18.a1_in1k:goldfish. The class is a name or a number."""
        weights: Path | None = None
        """A file of the model's weights in timm's layout, in place of the download."""

    options: Options
    mean: Tensor
    std: Tensor

    def __init__(self, options: Options, subject: Subject) -> None:
        import timm

        super().__init__(options, subject)
        self.config, self.index = _find(options.source)
        self.network = laid_out(timm.create_model(options.source.partition(":")[0]))
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(getattr(self.config, name)).view(-1, 1, 1))

    @classmethod
    def attribute(cls, options: Options) -> str:
        _find(options.source)
        return options.source.partition(":")[2]

    def fetch(self) -> None:
        way_out = "Name a file with --set proxy.weights=FILE, or judge.weights=FILE."
        if not (self.config.hf_hub_id or self.options.weights):
            raise InputError(f"timm has no weights of {self.options.source} to download. {way_out}")
        path = weights_file(self.config.hf_hub_id, self.options.weights, way_out)
        load_into(self.network, read_weights(path))

    def forward(self, images: Tensor) -> Tensor:
        size = self.config.input_size[1:]
        resized = F.interpolate((images + 1) / 2, size, mode="bilinear", antialias=True)
        logits: Tensor = self.network(laid_out((resized - self.mean) / self.std))
        return logits.log_softmax(1)[:, self.index]


def _find(source: str) -> tuple[Any, int]:
    """The model's configuration, and the class's number."""
    from timm.data.imagenet_info import ImageNetInfo, infer_imagenet_subset
    from timm.models._registry import get_pretrained_cfg

    model, _, wanted = source.partition(":")
    try:
        config = get_pretrained_cfg(model, allow_unregistered=False)
    except RuntimeError:
        config = None
    if config is None or not wanted:
        problem = f"timm has no pretrained model {model!r}" if wanted else "It lacks a class"
        raise InputError(f"{problem}. Write, say, classifier:resnet18.a1_in1k:goldfish.")
    # timm counts the width of an embedding, as CLIP's, among classes. No real count is so small.
    if config.num_classes != 1000 and config.num_classes < 10_000:
        raise InputError(
            f"{model} gives features, and has no classes. Name a classifier, as resnet18.a1_in1k."
        )
    if wanted.isdecimal() and int(wanted) < config.num_classes:
        return config, int(wanted)
    subset = infer_imagenet_subset({"num_classes": config.num_classes})
    labels = ImageNetInfo(subset).label_descriptions(detailed=False) if subset else []
    names = [(name, i) for i, label in enumerate(labels) for name in label.lower().split(", ")]
    found = sorted({index for name, index in names if name == wanted.lower().replace("_", " ")})
    if len(found) != 1:
        near = get_close_matches(wanted.lower(), {name for name, _ in names})
        problem = f"has {len(found)} classes" if found else "has no class"
        options = " or ".join(map(repr, found or near)) or "a name"
        raise InputError(
            f"{model} {problem} {wanted!r}. Give {options}, or a number below {config.num_classes}."
        )
    return config, found[0]
