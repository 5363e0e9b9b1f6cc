"""A few numbers from each built-in plugin and from the harness, on small inputs made here."""

import os
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from PIL import Image

import garbench
from garbench import Attribute, Corpus, Evidence, Location, Setting, Shape, Subject, to_float
from garbench.authoring.toy_tasks import on_base
from garbench.core.digest import digest
from garbench.planning.choice import Choice
from garbench.training.stepping import Stepper
from own_model import pipelines
from tasks import choose, grey_task, method_on, random_inception_weights

SHAPE, CLASS_SCORES = Shape(3, 16, 16), (0.0, -1.0, -2.0)


def pictures(count, seed=0):
    """Blocks of colour, in integers."""
    blocks = torch.randint(256, (count, 3, 4, 4), generator=torch.Generator().manual_seed(seed))
    return blocks.repeat_interleave(4, 2).repeat_interleave(4, 3).to(torch.uint8)


def corpus(count=60, seed=0):
    pairs = garbench.Lists(torch.arange(count).view(-1, 2))
    attributes = {"red": Attribute(comparisons=pairs, class_scores=CLASS_SCORES)}
    return Corpus(
        images=pictures(count, seed), labels=torch.arange(count) % 3, attributes=attributes
    )


def summary(values):
    """Its level, its size, and a mean that notices a change of order."""
    values = values.detach().double().flatten()
    weighted = values * torch.linspace(0, 2, len(values))
    return [float(each.mean()) for each in (values, values.abs(), weighted)]


def method(name, folder):
    """Twelve steps reach every phase. The paper's options take other paths through a GAN."""
    task = replace(grey_task(shape=SHAPE, steps=12, batch_size=4), pool=pictures(100))
    if choose("method", name).plugin.works_on == "base":
        task = on_base(task)
    if name == "cgarnet":
        task = replace(task, conditional=True)
    numbers, briefly = [], name == "flow-dpo" or task.base
    for preset in ("smoke",) if briefly else ("smoke", "paper"):
        trained = method_on(task.to(torch.device("cpu")), name, preset)
        numbers += Stepper(trained, seed=0).advance().values()
        numbers += summary(trained.eval().sample(8, 0 if task.conditional else None))
    return numbers


def base(name, folder):
    if name == "diffusers":
        network = pipelines.base_of(pipelines.save(folder))
        return summary(network.decode(network.generate(torch.randn(2, network.code_size))))
    choice = choose("base", name, steps=3, flow_steps=3)
    network = choice.plugin(choice.options, SHAPE)
    network.fit(pictures(40), lambda steps, _: steps)
    codes = network.eval().encode(to_float(pictures(2)))
    return summary(codes) + summary(network.decode(network.generate(codes)))


def backbone(name, folder):
    choice, task = choose("backbone", name), replace(grey_task(shape=SHAPE), pool=pictures(8))
    torch.manual_seed(0)
    task = on_base(task) if choice.plugin.for_codes else task
    networks = choice.plugin(choice.options, task.shape)
    networks.base = task.base
    generator, critic = networks.generator(code_size=2), networks.critic(outputs=2)
    fakes = generator(torch.randn(8, generator.noise_size + 2))
    scores = torch.cat(critic.contrast(to_float(task.pool), fakes))
    advice = [value for value in networks.method_defaults().values() if not isinstance(value, str)]
    return summary(fakes) + summary(scores) + advice


def ranker(name, folder):
    briefly = {"steps": 1 if name == "vgg16" else 3, "batch_size": 1 if name == "vgg16" else 8}
    choice = choose("ranker", name).advised(
        {**briefly, "rate": 1e-5, "pretrained": name == "resnet18-probe"}
    )
    subject = Subject(shape=SHAPE, attribute="red", class_scores=CLASS_SCORES)
    network, data = choice.plugin(choice.options, subject), corpus()
    pairs = data.attributes["red"].comparisons.items
    network.fit(Evidence(images=data.images, pairs=pairs, labels=data.labels, track=iter))
    learned = [] if name == "vgg16" else [t for t in network.buffers() if t.is_floating_point()]
    scores = network.eval()(to_float(pictures(2, seed=1)))
    return summary(scores) + summary(torch.cat([scores, *(t.flatten() for t in learned)]))


def reward(name, folder):
    options = {"source": "test_resnet.r160_in1k:goldfish"} if name == "classifier" else {}
    choice = choose("reward", name, **options)  # unfetched, so with the seed's weights
    network = choice.plugin(choice.options, Subject(shape=SHAPE, attribute=name)).eval()
    prompts = [garbench.Prompt(text, {}) for text in ("a cat", "noise")]
    return summary(network(to_float(pictures(2)), prompts))


def encoder(name, folder):
    options = {"weights": random_inception_weights(folder)} if name == "inception" else {}
    choice = choose("encoder", name, **options)
    return summary(choice.plugin(choice.options).eval()(to_float(pictures(2))))


def preferences(name, folder):
    choice, data, rng = choose("preferences", name), corpus(), torch.Generator().manual_seed(0)
    source = choice.plugin(choice.options)
    lists = source.augment(source.collect(data, "red", rng), data, "red", torch.randn(60), rng)
    return [*lists.items.shape, *lists.items[0].tolist(), *summary(lists.items)]


def metric(name, folder):
    def image_set(images, shift):
        scores, labels = torch.randn(len(images)) + shift, torch.randint(3, (len(images),))
        return SimpleNamespace(
            images=images,
            features=F.avg_pool2d(to_float(images), 8).flatten(1) + shift / 4,
            codes=images[:, 0, ::4, 0].float() + 50 * shift,
            misfit=images[:, 1, 0, 0].float().sqrt(),
            scores=scores,
            proxy_scores=scores.exp(),
            member_scores=torch.stack([scores, scores.sin(), labels], 1),
            labels=labels,
            ranks=labels,
        )

    samples = image_set(torch.cat([pictures(100, 1), pictures(20)]), 0.5)
    setting = Setting(
        labelled=True,
        class_scores=CLASS_SCORES,
        classes=3,
        target_shares=(0.7, 0.3),
        gives_fid=True,
    )
    evaluation = SimpleNamespace(
        setting=setting,
        samples=samples,
        enough=samples,
        reference=image_set(pictures(100, 2), 0.3),
        real=image_set(pictures(100, 3), 0),
        train=corpus(),
        held_out=corpus(seed=4),
        flows=SimpleNamespace(
            base=SimpleNamespace(
                flow=lambda x, t: x.sin(), code_size=3, sampling_steps=4, pretrained=False
            ),
            tuned=lambda x, t: x.sin() + t[:, None],
        ),
        device=torch.device("cpu"),
        at_least=lambda n: samples,
        shared=lambda key, compute: compute(),
    )
    if name in ("kl", "of_optimum", "overshoot"):
        evaluation.base = image_set(pictures(1000, 5), 0)
    if name == "repeat_rate":
        samples.images = samples.images[torch.arange(120) % 100]
    choice = choose("metric", name)
    found = choice.plugin(choice.options).compute(evaluation)
    return list(found.values()) if isinstance(found, dict) else [found]


def dataset(name, folder):
    location = Location(folder=Path(os.environ.get("GARBENCH_DATA", ""), name), cache=folder)
    if name == "folder":
        for index, image in enumerate(pictures(4)):
            Image.fromarray(image.permute(1, 2, 0).numpy()).save(folder / f"{index}.png")
        (folder / "votes.csv").write_text("winner,loser\n0.png,1.png\n3.png,2.png\n")
        location = Location(folder=folder, cache=folder, comparisons=folder / "votes.csv")
    choice = choose("dataset", name)
    source = choice.plugin(choice.options, location)
    data, attribute = source.load(), source.attributes()[0]
    lists = data.attributes[attribute].comparisons
    known = [data.images[:500], data.true_scores(attribute), data.parts, lists and lists.items]
    return [len(data), *(x for each in known if each is not None for x in summary(each))]


class Dice(garbench.Method):
    """Shows every random number and every input that the harness gives a method."""

    name = "dice"

    def __init__(self, options, task):
        super().__init__(options, task)
        self.register_buffer("throws", torch.rand(1).repeat(3))

    def step(self):
        self.throws[1] += torch.randn(()) / 10
        self.throws[2] = self.task.preferences(4).images[:, 0].mean()
        return {}

    def sample(self, n, condition=None):
        winners = self.task.reals(n, among=self.task.lists[:, 0])
        return (winners + self.throws.view(3, 1, 1) / 4).clamp(-1, 1)


def harness(name, folder):
    """The split, the rankers' seeds, limit and noise, training, sampling and the references."""
    options = {"judge.steps": 3, "proxy.steps": 3, "judge.rate": 1e-5, "proxy.rate": 1e-5}
    options |= {"shapes.count": 300, "scores.limit": 500, "scores.noise": 0.1}
    task = {"dataset": "shapes", "preset": "smoke", "judge": "cnn", "device": "cpu", "set": options}
    board = garbench.run(Dice, metrics="ms,ms_proxy,fd", workspace=folder, quiet=True, **task)
    rows = board.set_index("method").sort_index()
    return rows[["ms", "ms_proxy", "fd"]].to_numpy().flatten().tolist()


def numbers(kind, name, folder):
    torch.manual_seed(0)
    return [float(f"{value:.6g}") for value in globals()[kind](name, folder)]


def keys(kind, plugin):
    """Under each preset."""
    choices = (Choice.of(kind, plugin, preset) for preset in ("smoke", "quick", "paper"))
    return [digest(choice.advised({"source": "any"}).identity) for choice in choices]
