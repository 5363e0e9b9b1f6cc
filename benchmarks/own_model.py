"""Trains a small diffusers pipeline on digits, and has every aligner raise a reward on it.

    python benchmarks/own_model.py FOLDER [FLAGS of garbench run]

The pipeline is kept in FOLDER/pipeline, and the runs in FOLDER/workspace.
"""

import sys
import tempfile
from pathlib import Path

import torch
import torch.nn.functional as F
from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel

from garbench import Aligner, to_float
from garbench.cli import main
from garbench.planning.datasets import open_dataset
from garbench.planning.registry import installed
from garbench.planning.spec import Spec

STEPS, BATCH = 1500, 32


def ink(images):
    """The reward: bold strokes."""
    return images.mean((1, 2, 3))


def train(folder):
    with tempfile.TemporaryDirectory() as cache:
        images = open_dataset(Spec(dataset="digits"), Path(cache), Path(cache))[1].load().images
    torch.manual_seed(0)
    unet = UNet2DModel(
        sample_size=images.shape[-1],
        in_channels=1,
        out_channels=1,
        block_out_channels=(8, 16, 32),
        down_block_types=["DownBlock2D"] * 3,
        up_block_types=["UpBlock2D"] * 3,
        layers_per_block=1,
        norm_num_groups=4,
    )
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


if __name__ == "__main__":
    folder = Path(sys.argv[1])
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
