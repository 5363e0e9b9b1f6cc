"""The experiment of section 7.4: its methods, its controls and its metric."""

import math
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from garbench import Corpus, Part, Setting, to_uint8
from garbench.evaluation.prepared_task import Preparation
from garbench.evaluation.samples import Samples
from garbench.planning.plan import make_plan
from garbench.planning.spec import Spec
from garbench.storage.workspace import Workspace
from garbench_builtin.datasets.mnist import Mnist
from garbench_builtin.methods.elastic_infogan import nt_xent
from garbench_builtin.metrics import minority_recall
from garbench_builtin.metrics.minority_recall import MinorityRecall
from tasks import grey_task, index_of, method_on, trained

CPU = torch.device("cpu")


def bars(labels):
    """Class i is a bright row at height i."""
    rows = torch.arange(16) == labels[:, None]
    return (255 * rows).byte()[:, None, :, None].expand(-1, 1, 16, 16).clone()


def labelled(counts):
    labels = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
    return Corpus(images=bars(labels), labels=labels, attributes={})


def test_oversampling_repeats_the_winners_and_nothing_else():
    method = method_on(grey_task([[90, 1], [70, 95], [90, 2]]), "oversample")
    drawn = index_of(method.sample(900))
    assert drawn.unique().tolist() == [70, 90]
    assert (drawn == 90).float().mean() == pytest.approx(2 / 3, abs=0.05)


def test_classical_augmentation_moves_the_winners_within_its_bounds():
    task = grey_task([[0, 1]], pool=bars(torch.full((100,), 12).index_fill(0, torch.tensor(0), 7)))
    method = method_on(task, "classical-augmentation", degrees=0, zoom=0, shift=1 / 8)
    rows = (method.sample(500) + 1).sum((1, 3))
    heights = rows @ torch.arange(16.0) / rows.sum(1)
    assert (heights.min().item(), heights.max().item()) == pytest.approx((5, 9), abs=0.1)


def test_nt_xent_sets_each_twin_against_all_other_rows():
    twins = 3 * torch.eye(4).repeat(2, 1)
    assert nt_xent(twins).item() == pytest.approx(-math.log(math.e / (math.e + 6)))


def test_elastic_infogan_learns_its_prior_and_never_trains_on_preferences():
    first, second = (
        trained(method_on(grey_task(lists, steps=3), "elastic-infogan"))
        for lists in ([[99, 0]], [[0, 99]])
    )
    assert first.prior.abs().min() > 0
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)


def test_elastic_infogans_losses_train_q_and_leave_the_critic_alone():
    method = method_on(grey_task(), "elastic-infogan")
    method.critic_optimiser.step = lambda: None
    before = {name: weight.clone() for name, weight in method.named_parameters()}
    method.step()
    moved = {n.split(".")[0] for n, w in method.named_parameters() if not w.equal(before[n])}
    assert moved == {"generator", "average", "prior", "embed", "categorise"}


def test_elastic_infogan_draws_the_category_of_most_winners():
    method = method_on(grey_task([[35, 0], [71, 0], [78, 0]]), "elastic-infogan").eval()
    method.category_logits = lambda images: torch.eye(10)[index_of(images) // 10]
    method.average = nn.Identity()
    assert method.sample(2)[:, -10:].tolist() == 2 * [[0, 0, 0, 0, 0, 0, 0, 1, 0, 0]]


def measure(samples):
    evaluation = SimpleNamespace(
        train=labelled([40, 0, 40]),
        held_out=labelled([5, 5, 5]),
        device=CPU,
        at_least=lambda n: SimpleNamespace(images=bars(torch.full((n + 9,), samples))),
        shared=lambda key, compute: compute(),
    )
    with torch.no_grad():
        return MinorityRecall(MinorityRecall.Options(steps=40)).compute(evaluation)


def test_samples_of_the_minority_raise_its_recall():
    right, wrong = measure(samples=1), measure(samples=9)
    assert (right["minority_recall"], right["minority_recall_without"]) == (1, 0)
    assert right["confusion/with/1/1"] == right["confusion/without/2/2"] == 1
    assert right["confusion/without/1/0"] + right["confusion/without/1/2"] == 1
    assert len(right) == 2 + 2 * 3 * 3
    # The CNN without samples is the same for every method.
    assert all(wrong[name] == value for name, value in right.items() if "without" in name)


def test_the_cnn_has_its_own_seed_and_leaves_the_callers_alone():
    corpus, weights = labelled([4, 4]), []
    for seed in (1, 2):
        state = torch.manual_seed(seed).get_state()
        cnn = minority_recall.train_cnn(corpus.images, corpus.labels, 2, 2, CPU)
        weights.append(cnn.state_dict())
        assert torch.get_rng_state().equal(state)
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_minority_recall_needs_labels():
    setting = Setting(
        labelled=False, class_scores=None, classes=None, target_shares=None, gives_fid=False
    )
    assert "class labels" in MinorityRecall(MinorityRecall.Options()).unsupported(setting)


def test_no_method_proxy_or_cnn_sees_a_removed_six(tmp_path, monkeypatch):
    def read(self, prefix):
        labels = torch.arange(600 if prefix == "train" else 100) % 10
        return to_uint8(2 * torch.rand(len(labels), 16, 16) - 1), labels

    def sixes_among(images):
        """Their parts. Every image is distinct noise."""
        same = (images.flatten(1)[:, None] == corpus.images[sixes].flatten(1)).all(2)
        return corpus.parts[sixes][same.any(0)].tolist()

    monkeypatch.setattr(Mnist, "_absent", lambda self: [])
    monkeypatch.setattr(Mnist, "_read", read)
    settings = {"dataset.kept": 0.1, "proxy.steps": 1, "judge.steps": 1, "metric.steps": 1}
    spec = Spec(dataset="mnist-imbalanced", preset="smoke", set=settings)
    workspace = Workspace.open(tmp_path)
    preparation = Preparation(make_plan(spec, tmp_path, workspace.cache), workspace)
    prepared, corpus = preparation.finish(CPU, lambda steps, name: steps), preparation.corpus
    sixes, kept = corpus.labels == 6, [Part.TRAIN] * 5

    assert sixes_among(prepared.task.pool) == kept
    assert sixes_among(preparation.draw().fittings["proxy", "six"].images) == kept
    assert (
        sixes_among(preparation.draw().fittings["judge", "six"].images).count(Part.WITHHELD) == 45
    )
    assert len(prepared.task.lists[:, 0].unique()) == 5
    assert sixes_among(prepared.task.pool[prepared.task.lists[:, 0].unique()]) == kept

    learned, train_cnn = [], minority_recall.train_cnn

    def spy(images, labels, *rest):
        learned.append((sixes_among(images), int((labels == 6).sum())))
        return train_cnn(images, labels, *rest)

    monkeypatch.setattr(minority_recall, "train_cnn", spy)
    [metric] = [choice for choice in prepared.setup.metrics if choice.name == "minority_recall"]
    samples = Samples(prepared.setup, lambda n, _: bars(torch.zeros(n)), 10, CPU)
    assert samples.measure(metric).error is None
    assert learned == [(kept, 5), (kept, 50)]
