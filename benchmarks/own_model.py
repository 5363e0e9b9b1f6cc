"""Trains a small diffusers pipeline on digits, and has every aligner raise a reward on it.

    python benchmarks/own_model.py FOLDER [FLAGS of garbench run]

The pipeline is kept in FOLDER/pipeline, and the runs in FOLDER/workspace.

    python benchmarks/own_model.py --speed

This times a tuned model's sampling and a training step, beside plain diffusers and peft.
"""

import copy
import sys
import tempfile
from dataclasses import fields
from pathlib import Path
from time import process_time
from timeit import timeit

import torch
import torch.nn.functional as F
from diffusers import DDIMPipeline, DDPMPipeline, DDPMScheduler, UNet2DModel
from peft import LoraConfig, inject_adapter_in_model

from garbench import Aligner, Task, to_float
from garbench.cli import main
from garbench.planning.datasets import open_dataset
from garbench.planning.registry import installed
from garbench.planning.spec import Spec
from garbench_builtin.bases.diffusers_pipeline import Pipeline
from garbench_builtin.bases.shared.denoiser import Layer
from garbench_builtin.bases.shared.pipeline_files import PipelineFiles

STEPS, BATCH = 1500, 32
CIFAR = "google/ddpm-cifar10-32"


def ink(images):
    """The reward: bold strokes."""
    return images.mean((1, 2, 3))


def small_unet(side):
    return UNet2DModel(
        sample_size=side,
        in_channels=1,
        out_channels=1,
        block_out_channels=(8, 16, 32),
        down_block_types=["DownBlock2D"] * 3,
        up_block_types=["UpBlock2D"] * 3,
        layers_per_block=1,
        norm_num_groups=4,
    )


def train(folder):
    with tempfile.TemporaryDirectory() as cache:
        images = open_dataset(Spec(dataset="digits"), Path(cache), Path(cache))[1].load().images
    torch.manual_seed(0)
    unet = small_unet(images.shape[-1])
    scheduler = DDPMScheduler(prediction_type="v_prediction", timestep_spacing="trailing")
    optimiser = torch.optim.Adam(unet.parameters(), fused=True)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = 4e-3 * min((step + 1) / 50, 1 - step / STEPS)
        clean = to_float(images[torch.randint(len(images), (BATCH,))])
        noise, times = torch.randn_like(clean), torch.randint(700, (BATCH,))
        times[::8] = torch.randint(700, 1000, (BATCH // 8,))  # where there is little to learn
        said = unet(scheduler.add_noise(clean, noise, times), times).sample
        optimiser.zero_grad()
        F.mse_loss(said, scheduler.get_velocity(clean, noise, times)).backward()
        optimiser.step()
    DDPMPipeline(unet, scheduler).save_pretrained(folder)


class Regression(Aligner):
    """The plainest step, as `rwr` takes it."""

    name = "regression"

    def loss(self):
        return self.error(self.flow, *self.corrupt(self.noise(BATCH).clamp(-1, 1))).mean()


def ours(folder, steps):
    """A way to sample, and a training step."""
    options = Pipeline.Options(source=str(folder), sampling_steps=steps)
    base = Pipeline(options, Pipeline.native_shape(options)).eval().requires_grad_(False)
    unused = dict.fromkeys(each.name for each in fields(Task))
    task = Task(**unused | {"base": base, "pool": torch.zeros(0), "ema": 0.9, "steps": 100})
    method = Regression(Regression.Options(), task)
    return torch.no_grad()(lambda: task.pixels(method.sample(BATCH))), method.step


def theirs(folder, steps):
    """The same. It samples with no adapter, as it would once that is fused, which is its best."""
    unet = UNet2DModel.from_pretrained(folder / "unet" if (folder / "unet").exists() else folder)
    scheduler = DDPMScheduler.from_config(PipelineFiles(str(folder)).configs["scheduler"])
    pipeline = DDIMPipeline(copy.deepcopy(unet), scheduler)
    pipeline.set_progress_bar_config(disable=True)
    layers = [name for name, layer in unet.named_modules() if isinstance(layer, Layer)]
    inject_adapter_in_model(LoraConfig(r=8, lora_alpha=8, target_modules=layers), unet)
    tuned = [weights for weights in unet.parameters() if weights.requires_grad]
    optimiser, side = torch.optim.Adam(tuned, 3e-4, fused=True), unet.config.sample_size

    def step():
        clean, noise = torch.randn(2, BATCH, unet.config.in_channels, side, side)
        times = torch.randint(1000, (BATCH,))
        optimiser.zero_grad()
        F.mse_loss(unet(scheduler.add_noise(clean, noise, times), times).sample, noise).backward()
        torch.nn.utils.clip_grad_norm_(tuned, 1.0)
        optimiser.step()

    return lambda: pipeline(BATCH, num_inference_steps=steps, output_type="pt"), step


def compare(name, folder, steps, rounds):
    """The two take turns, and each one's least CPU time counts."""
    works = zip(ours(folder, steps), theirs(folder, steps), strict=True)
    for what, pair in zip((f"sampling in {steps} steps", "a training step"), works, strict=True):
        times = [
            [timeit(work, timer=process_time, number=1) for work in pair] for _ in range(rounds)
        ]
        here, there = map(min, zip(*times, strict=True))
        print(f"{name}, {what}: {here:.3f} s against {there:.3f} s, or {here / there:.2f}")


def compare_speeds():
    with tempfile.TemporaryDirectory() as folder:
        DDPMPipeline(small_unet(32), DDPMScheduler()).save_pretrained(folder)
        compare("small", Path(folder), steps=8, rounds=8)
    compare(CIFAR, PipelineFiles(CIFAR).folder, steps=2, rounds=2)


def align(folder):
    if not (pipeline := folder / "pipeline").exists():
        train(pipeline)
    known = installed().plugins["method"].items()
    aligners = [name for name, method in known if issubclass(method, Aligner)]
    methods = ",".join([*aligners, "best-of-n", "flow-dpo", "garnet"])
    task = ["--base", f"diffusers:{pipeline}", "--reward", f"{__file__}:ink"]
    budget = ["--steps", "100", "--samples", "256", "--set", "base.sampling_steps=8"]
    budget += ["--set", "method.rate=0.002"]  # which so small a network can take
    rest = ["--encoder", "random-conv", "--workspace", str(folder / "workspace"), *sys.argv[2:]]
    main(["run", "--methods", methods, *task, *budget, *rest])


if __name__ == "__main__":
    compare_speeds() if sys.argv[1] == "--speed" else align(Path(sys.argv[1]))
