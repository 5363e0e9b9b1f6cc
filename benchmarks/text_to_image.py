"""The figures of docs/text-to-image.md.

python benchmarks/text_to_image.py FOLDER              trains a small pipeline, and makes its board
python benchmarks/text_to_image.py FOLDER --offset     the same, with a constant for each prompt
python benchmarks/text_to_image.py FOLDER --real-size  the memory that Stable Diffusion 1.5 takes
"""

import argparse
import resource
import sys
import zlib
from pathlib import Path

import diffusers
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import nn

import garbench
from garbench.evaluation import base_pool
from garbench.execution.worker import Worker
from garbench.reporting.contact_sheet import save_contact_sheet

sys.path[0] = str(Path(__file__).parents[1] / "tests")
from own_model import pipelines, text_to_image  # noqa: E402

COLOURS = {
    "red": (1, 0, 0),
    "green": (0, 1, 0),
    "blue": (0, 0, 1),
    "yellow": (1, 1, 0),
    "cyan": (0, 1, 1),
    "pink": (1, 0, 1),
}
PROMPTS = [f"{digit} {colour}" for colour in COLOURS for digit in range(10)]
METHODS = [
    "base",
    "best-of-n",
    "fk-steering",
    "rwr",
    "raft",
    "nft",
    "flow-grpo",
    "flow-dpo",
    "draft",
]


def captioned(n, digits):
    """16 px pictures, and the numbers of their prompts."""
    rows, colours = torch.randint(len(digits.images), (n,)), torch.randint(len(COLOURS), (n,))
    ink = F.interpolate(torch.tensor(digits.images)[rows, None].float() / 16, 16, mode="bilinear")
    images = 2 * ink * torch.tensor([*COLOURS.values()])[colours, :, None, None] - 1
    return images, 10 * colours + torch.tensor(digits.target)[rows]


def fit(network, loss, steps, rate=3e-3):
    optimiser = torch.optim.Adam(network.parameters(), rate)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
    return network.eval().requires_grad_(False)


def train_pipeline(folder, digits):
    vae = pipelines.autoencoder(
        "AutoencoderKL", block_out_channels=[8, 8], latent_channels=4, layers_per_block=1
    )

    def rebuilt():
        images, _ = captioned(16, digits)
        return F.mse_loss(vae(images).sample, images)

    fit(vae, rebuilt, 400, 1e-2)
    images, numbers = captioned(4096, digits)
    latents = vae.encode(images).latent_dist.mode()
    vae.register_to_config(scaling_factor=float(1 / latents.square().mean().sqrt()))
    latents = latents * vae.config.scaling_factor
    unet = diffusers.UNet2DConditionModel(
        8,
        down_block_types=["CrossAttnDownBlock2D", "DownBlock2D"],
        up_block_types=["UpBlock2D", "UpBlock2D"],
        mid_block_type=None,
        block_out_channels=[16, 32],
        layers_per_block=1,
        norm_num_groups=4,
        cross_attention_dim=32,
        attention_head_dim=2,
    )
    tokenizer, clip = text_to_image.tokenizer(4), text_to_image.clip(width=32)
    tokens = tokenizer([*PROMPTS, ""], padding="max_length", truncation=True, return_tensors="pt")
    nn.init.normal_(clip.get_input_embeddings().weight)  # it stays random, so words must differ
    encoded = clip(tokens.input_ids)[0].detach()
    scheduler = diffusers.DDIMScheduler(
        beta_schedule="squaredcos_cap_v2",
        prediction_type="v_prediction",
        clip_sample=False,
        steps_offset=1,
        timestep_spacing="trailing",
    )

    def denoised():
        rows, t = torch.randint(len(latents), (32,)), (999 * torch.rand(32).sqrt()).long()
        # Half of the captions are another picture's, and a tenth are left out for guidance.
        captions = numbers[rows].where(torch.rand(32) > 0.5, numbers[rows.roll(1)])
        states = encoded[captions.where(torch.rand(32) > 0.1, -1)]
        x, noise = latents[rows], torch.randn_like(latents[rows])
        said = unet(scheduler.add_noise(x, noise, t), t, states).sample
        return F.mse_loss(said, scheduler.get_velocity(x, noise, t))

    fit(unet, denoised, 700, 5e-3)
    parts = vae, clip, tokenizer, unet, scheduler, None, None
    diffusers.StableDiffusionPipeline(*parts, requires_safety_checker=False).save_pretrained(folder)


class Follows(nn.Module):
    """The chance that a classifier gives the prompt's colour, plus that of its digit."""

    def __init__(self, network, digits):
        def loss():
            images, numbers = captioned(64, digits)
            logits = network(images + 0.3 * torch.randn_like(images))
            return F.cross_entropy(logits, numbers, label_smoothing=0.1)

        super().__init__()
        self.network, self.offset = fit(network, loss, 600), 0

    def forward(self, images, prompts):
        chances = self.network(images).softmax(1).view(-1, len(COLOURS), 10)
        wanted, rows = torch.tensor([PROMPTS.index(each) for each in prompts]), range(len(images))
        own = chances.sum(2)[rows, wanted // 10] + chances.sum(1)[rows, wanted % 10]
        return own + self.offset * torch.tensor([zlib.crc32(p.encode()) % 100 for p in prompts])


def board(folder, offset):
    digits, model = load_digits(), folder / "digits"
    torch.manual_seed(0)
    if not model.exists():
        train_pipeline(model, digits)
    torch.manual_seed(0)
    dense = nn.Flatten(), nn.Linear(768, 128), nn.SiLU(), nn.Linear(128, 60)
    deep = nn.Conv2d(3, 16, 3, 2), nn.SiLU(), nn.Conv2d(16, 32, 3, 2), nn.SiLU(), nn.Flatten()
    reward = Follows(nn.Sequential(*dense), digits)
    judge = Follows(nn.Sequential(*deep, nn.Linear(288, 60)), digits)
    reward.offset = offset  # up to 99, where a prompt's pictures differ by about 1
    (folder / "prompts.txt").write_text("\n".join(PROMPTS))
    place = folder / ("offset" if offset else "plain")
    small = {"base.sampling_steps": 5, "base.guidance": 1.5, "dataset.images": 512}
    # So few steps need high rates, and a weak hold.
    rates = {"method.rate": 1e-2, "flow-dpo.tuning_rate": 1e-2, "draft.penalty": 1}
    rates |= {"flow-grpo.beta": 0.02, "nft.beta": 0.05}
    rows = garbench.run(
        METHODS,
        base=f"diffusers:{model}",
        prompts=folder / "prompts.txt",
        reward=reward,
        judge=judge,
        encoder="random-conv",
        steps=80,
        samples=288,
        batch_size=12,
        set=small | {"rwr.pool": 512, "raft.kept": 128, "raft.n": 4} | rates,
        workspace=place,
    ).set_index("method")
    print(rows[["win_rate", "ms_proxy", "kl", "diversity", "flags"]].round(2).to_string())
    samplers = {name: garbench.load(name, reward=reward, workspace=place) for name in METHODS}
    pictures = {name: sampler.sample(96)[::8] for name, sampler in samplers.items()}
    caption = "base: " + ", ".join(samplers["base"].prompts(96)[::8])
    save_contact_sheet({caption: pictures.pop("base"), **pictures}, place / "text-to-image.png")
    wanted = torch.tensor([PROMPTS.index(each) for each in samplers["base"].prompts(288)])
    seen = judge.network(garbench.to_float(samplers["base"].sample(288))).argmax(1)
    right = [(seen // 10 == wanted // 10).float().mean(), (seen % 10 == wanted % 10).float().mean()]
    print(
        "By the judge, the base gets {:.0%} of colours and {:.0%} of digits right.".format(*right)
    )


def real_size(folder):
    """The first call only writes the model, so that the second's peak is garbench's own."""
    if not (model := folder / "sd15").exists():
        unet = diffusers.UNet2DConditionModel(64, cross_attention_dim=768)
        vae = diffusers.AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * 4,
            up_block_types=["UpDecoderBlock2D"] * 4,
            block_out_channels=[128, 256, 512, 512],
            layers_per_block=2,
        )
        large = {"intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12}
        clip = text_to_image.clip(width=768, vocab_size=49_408, **large)
        scheduler = text_to_image.stable_diffusion().scheduler
        parts = vae, clip, text_to_image.tokenizer(77), unet, scheduler, None, None
        diffusers.StableDiffusionPipeline(*parts, None, False).save_pretrained(model)
        print(
            f"Wrote {sum(p.numel() for n in (vae, clip, unet) for p in n.parameters()):,} weights."
        )
        return
    base_pool.PER_SAMPLE = 2  # in place of 8; it saves time, and those pictures wait on the disk
    Worker._look = lambda *_: []  # nor does it draw samples while it trains
    (folder / "prompts.txt").write_text("\n".join(PROMPTS))
    small = {"base.size": 256, "base.sampling_steps": 2, "base.batch_size": 10}
    rows = garbench.run(
        "rwr,base",
        base=f"diffusers:{model}",
        prompts=folder / "prompts.txt",
        reward="jpeg",
        preset="smoke",
        steps=2,
        samples=10,
        set=small | {"dataset.images": 8, "rwr.pool": 2},
        workspace=folder / "real-size",
    )
    print(rows[["method", "win_rate", "errors"]].to_string())
    used = resource.getrusage(resource.RUSAGE_SELF)
    print(f"Peak: {used.ru_maxrss * 1024 / 1e9:.1f} GB. CPU: {sum(used[:2]) / 60:.0f} min.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--offset", action="store_true")
    parser.add_argument("--real-size", action="store_true")
    given = parser.parse_args()
    real_size(given.folder) if given.real_size else board(given.folder, given.offset)
