"""Evaluation's time against torch-fidelity's, and its memory on 50,000 samples."""

import os
import resource
import subprocess
import sys
import tempfile

import pytest
import torch
import torch_fidelity

import garbench
from controls import jittered, measure
from garbench.planning.registry import installed
from prepared_tasks import prepared_for

# The judge costs what the shoes' does. How well it is trained does not matter here.
TASK = {"dataset": "shapes", "judge": "resnet18"}
COSTS = {"judge.size": 64, "proxy.width": 24}
THEIR_CALLS = {
    "fd": ("fid", "frechet_inception_distance"),
    "kid": ("kid", "kernel_inception_distance_mean"),
    "precision": ("prc", "precision"),
    "recall": ("prc", "recall"),
}


class Rows(torch.utils.data.TensorDataset):
    def __getitem__(self, index):
        return self.tensors[0][index]


def samples_for(prepared, count):
    images = prepared.task.images
    return torch.cat(
        [jittered(images[part % len(images)]) for part in torch.arange(count).split(1000)]
    )


def test_time(benchmark, timed, report, tmp_path):
    prepared = prepared_for(tmp_path, encoder="dinov2", set=COSTS, **TASK)
    encoder, reference = (
        prepared.setup.networks.encoder.network,
        prepared.setup.references[None],
    )
    samples, ours, theirs = samples_for(prepared, 1000), {}, {}

    class Extractor(torch_fidelity.FeatureExtractorBase):
        def __init__(self, name, features_list, **_):
            super().__init__(name, features_list)

        get_provided_features_list = staticmethod(lambda: ("all",))
        get_default_feature_layer_for_metric = staticmethod(lambda _: "all")
        can_be_compiled = staticmethod(lambda: False)

        def forward(self, images):
            return (encoder(garbench.to_float(images)),)

    torch_fidelity.register_feature_extractor("same", Extractor)

    def one_call(name):
        switch, key = THEIR_CALLS[name]
        theirs[name] = torch_fidelity.calculate_metrics(
            input1=Rows(samples),
            input2=Rows(reference.images),
            feature_extractor="same",
            kid_subset_size=min(1000, len(reference.images)),
            save_cpu_ram=True,  # no loader processes
            **{switch: True},
            **dict.fromkeys(("cuda", "cache", "verbose"), False),
        )[key]

    def every_metric():
        reference.known.clear()  # its features are paid for here too
        ours.update(measure(samples, prepared, [m.name for m in prepared.setup.metrics])[0])

    their_seconds = {name: timed(lambda name=name: one_call(name)) for name in THEIR_CALLS}
    seconds = benchmark.pedantic(timed, [every_metric], rounds=1)
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, rel=1e-3, abs=1e-3)
    total = sum(their_seconds.values())
    report(
        speedup=total / seconds,
        speedup_if_precision_and_recall_share_a_call=(total - their_seconds["recall"]) / seconds,
        torch_fidelity_s=total,
        garbench_s=seconds,
    )


class Wide(garbench.Encoder):
    """As many features as Inception, at a small part of its cost."""

    name = "wide"

    def __init__(self, options):
        super().__init__(options)
        self.project = torch.nn.Linear(3 * 8 * 8, 2048)

    def forward(self, images):
        return self.project(torch.nn.functional.adaptive_avg_pool2d(images, 8).flatten(1)).relu()


def test_memory(benchmark, report):
    """In a process of its own, so that its peak is evaluation's alone."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, __file__]
    printed = benchmark.pedantic(subprocess.check_output, [command], {"env": environment}, rounds=1)
    report(peak_gb=int(printed) * (1 if sys.platform == "darwin" else 1024) / 1e9)


if __name__ == "__main__":
    installed().plugins["encoder"][Wide.name] = Wide
    with tempfile.TemporaryDirectory() as folder:
        prepared = prepared_for(folder, dataset="shapes", encoder="wide")
        measure(samples_for(prepared, 50_000), prepared, [m.name for m in prepared.setup.metrics])
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
