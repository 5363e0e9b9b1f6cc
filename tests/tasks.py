"""Small tasks whose right answers are known: brighter images are preferred."""

from unittest.mock import patch

import torch

from garbench import Ranker, Shape, Subject, Task
from garbench.interfaces.task import Proxy
from garbench.planning.choice import Choice
from garbench.planning.registry import installed
from garbench.training.build import build
from garbench.training.stepping import Stepper


class Brightness(Ranker):
    name = "brightness"

    def fit(self, evidence):
        pass

    def forward(self, images):
        return images.mean((1, 2, 3))


def choose(kind, name, preset="smoke", **options):
    return Choice.of(kind, installed().get(kind, name), preset).updated(options)


def grey_task(lists=None, *, preset="smoke", shape=(1, 16, 16), dcgan=None, **changes):
    """100 flat images: image i has the grey level 2i, which `index_of` reads back."""
    shape = Shape(*shape)
    pool = (2 * torch.arange(100, dtype=torch.uint8)).view(-1, 1, 1, 1).expand(-1, *shape)
    if lists is None:
        drawn = torch.rand(500, 100, generator=torch.Generator().manual_seed(0)).argsort(1)[:, :2]
        lists = drawn.sort(descending=True).values
    ranker = Brightness(Ranker.Options(), Subject(shape=shape, attribute="bright"))
    scores = ranker(pool / 127.5 - 1)
    proxy = Proxy(ranker, float(scores.mean()), float(scores.std()))
    backbone = choose("backbone", "dcgan", preset, **(dcgan or {}))
    fields = {
        "pool": pool,
        "proxy_scores": ((scores - proxy.mean) / proxy.scale)[:, None],
        "lists": torch.as_tensor(lists),
        "list_groups": torch.zeros(len(lists), dtype=torch.long),
        "groups": ("bright",),
        "conditional": False,
        "classes": None,
        "proxies": [proxy],
        "backbone": backbone.plugin(backbone.options, shape),
        "steps": 50,
        "batch_size": 16,
        "ema": 0.9,
        "preferred_fraction": 0.1,
    }
    return Task(**fields | changes).to(torch.device("cpu"))


def index_of(images):
    return ((images.flatten(-3).mean(-1) + 1) * 127.5 / 2).round().long()


def method_on(task, name, preset="smoke", seed=0, **options):
    choice = choose("method", name, preset, **options)
    return build(choice.plugin, choice.options, task, seed)


def trained(method):
    stepper = Stepper(method, seed=0)
    while not stepper.finished:
        stepper.advance()
    return method.eval()


def random_inception_weights(folder):
    """A file of random weights, scaled so that the features stay alive to the last layer."""
    from torch_fidelity import feature_extractor_inceptionv3 as inception

    torch.manual_seed(0)
    with (
        patch.object(inception, "load_state_dict_from_url"),
        patch.object(inception.FeatureExtractorInceptionV3, "load_state_dict"),
    ):
        network = inception.FeatureExtractorInceptionV3("inception-v3-compat", ["2048"])
    for module in network.modules():
        if isinstance(module, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(module.weight)
    torch.save(network.state_dict(), path := folder / "inception.pth")
    return path
