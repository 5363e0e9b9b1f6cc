"""A small autoencoder, and a rectified flow on its codes."""

from collections.abc import Callable, Iterable
from pathlib import Path

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

import garbench
from garbench import Base, Defaults, InputError, Preset, Shape, laid_out, to_float
from garbench_builtin.bases.shared.autoencoder import Decoder, FlatStripes, Residual, encoder
from garbench_builtin.bases.shared.muon import Descent
from garbench_builtin.bases.shared.perceptual import Perceptual, perceptual_weights
from garbench_builtin.networks import Dense

Track = Callable[[range, str], Iterable[int]]
IMAGES, PERCEIVED, CODES = 32, 16, 256  # in a batch; the perceptual loss takes only some images
PIXELS_FIRST = 0.15  # the share of the autoencoder's steps without that loss, which is dear
FREQUENCIES = 8
# For methods whose own defaults are meant for pixels.
TUNED: dict[str, dict[str, float]] = {
    "best-of-n": {"n": 27},
    "garnet": {"d": 10.0, "a": 15.0, "rate": 4.5e-4, "generator_step": 1.15},
    "flow-dpo": {"beta": 270.0, "anchor": 0.0, "tuning_rate": 2.6e-4},
}


class LatentFlow(Base):
    """A convolutional autoencoder, and a flow on its codes, for images of 16 to 64 px."""

    name = "latent-flow"
    version = 1
    resumable = True

    class Options(garbench.Options):
        code_size: int = Field(64, ge=2, le=4096)
        """The numbers that an image is encoded as."""
        width: int = Field(40, ge=1, le=1024)
        """The autoencoder's channels at its finest resolution."""
        steps: int = Field(4000, ge=1, le=100_000_000)
        """Of the autoencoder's training."""
        perceptual: float = Field(0.3, ge=0)
        """The weight of ResNet-18's features in the autoencoder's loss; 0 needs no download."""
        weights: Path | None = None
        """A file of that network's weights, in place of the download."""
        code_noise: float = Field(0.15, ge=0)
        """Added in training, so that the decoder also draws well between the images' codes."""
        flow_width: int = Field(256, ge=1, le=8192)
        """The flow's hidden features."""
        flow_blocks: int = Field(3, ge=1, le=64)
        """The flow's residual blocks."""
        flow_steps: int = Field(6000, ge=1, le=100_000_000)
        """Of the flow's training."""
        sampling_steps: int = Field(12, ge=2, le=1000)
        """The steps from noise to a code."""
        stripes: int = Field(0, ge=0, le=16)
        """For pictures of so many upright stripes. Their colours are the code: no autoencoder."""

    options: Options
    presets = {
        "smoke": {"code_size": 8, "width": 8, "steps": 200, "perceptual": 0}
        | {"flow_width": 32, "flow_blocks": 1, "flow_steps": 200, "sampling_steps": 4}
    }

    def __init__(self, options: Options, shape: Shape) -> None:
        super().__init__(options, shape)
        if not all(16 <= side <= 64 for side in shape[1:]):
            raise InputError(f"it draws 16 to 64 px, not {shape.height}×{shape.width}")
        self.code_size, self.sampling_steps = options.code_size, options.sampling_steps
        if options.stripes:
            self.encoder: nn.Module = FlatStripes(shape, options.stripes)
            self.code_size = shape.channels * options.stripes
        else:
            self.encoder = laid_out(encoder(shape, options.width, options.code_size))
            self.decoder = laid_out(Decoder(shape, options.width, options.code_size))
        self.flow = Velocity(self.code_size, options.flow_width, options.flow_blocks)

    @classmethod
    def defaults(cls, preset: Preset) -> Defaults:
        budget = {"smoke": None, "quick": 1000, "paper": 10_000}[preset]
        return Defaults(
            backbone="steering",
            steps=budget,
            batch_size=budget and 64,
            ema=0.99,
            options=TUNED if budget else {},
        )

    def fetch(self) -> None:
        if self.options.perceptual and not self.options.stripes:
            perceptual_weights(self.options.weights)

    def encode(self, images: Tensor) -> Tensor:
        codes: Tensor = self.encoder(images)
        return codes

    def decode(self, codes: Tensor) -> Tensor:
        decoder = self.encoder.decode if isinstance(self.encoder, FlatStripes) else self.decoder
        images: Tensor = decoder(codes)
        return images.clamp(-1, 1)

    def fit(self, images: Tensor, track: Track) -> None:
        self.fit_autoencoder(images, track)
        self.fit_flow(images, track)

    def fit_autoencoder(self, images: Tensor, track: Track) -> None:
        if isinstance(self.encoder, FlatStripes):
            self.encoder.fit(to_float(images))
            return
        o = self.options
        perceptual = laid_out(Perceptual(o.weights).to(images.device)) if o.perceptual else None
        autoencoder = nn.ModuleList([self.encoder, self.decoder]).train()
        self.descend = Descent(autoencoder.parameters(), 4e-3, o.steps)
        for step in track(range(o.steps), "the base's autoencoder"):
            batch = _varied(to_float(images[torch.randint(len(images), (IMAGES,))]))
            codes = self.encoder(batch)
            drawn = self.decoder(codes + o.code_noise * torch.randn_like(codes))
            # Going past white on a white pixel, or black on black, costs nothing.
            drawn = torch.where((batch.abs() > 0.99) & (drawn * batch > 1), batch, drawn)
            loss = F.l1_loss(drawn, batch)
            if perceptual and step >= PIXELS_FIRST * o.steps:
                loss = loss + o.perceptual * perceptual(drawn[:PERCEIVED], batch[:PERCEIVED])
            self.descend(loss, step)

    def fit_flow(self, images: Tensor, track: Track) -> None:
        with torch.no_grad():
            self.eval()
            codes = torch.cat([self.encode(to_float(batch)) for batch in images.split(256)])
        self.descend = Descent(self.flow.parameters(), 4e-3, self.options.flow_steps)
        for step in track(range(self.options.flow_steps), "the base's flow"):
            clean = codes[torch.randint(len(codes), (CODES,))]
            noise, t = torch.randn_like(clean), torch.randn_like(clean[:, 0]).sigmoid()
            velocity = self.flow(clean.lerp(noise, t[:, None]), t)
            self.descend(F.mse_loss(velocity, noise - clean), step)


class Velocity(nn.Module):
    def __init__(self, code_size: int, width: int, blocks: int) -> None:
        super().__init__()

        def block() -> Residual:
            layers = Dense(width, width), nn.SiLU(), Dense(width, width)
            return Residual(nn.LayerNorm(width), *layers)

        first, last = Dense(code_size + 2 * FREQUENCIES, width), Dense(width, code_size)
        self.layers = nn.Sequential(first, *(block() for _ in range(blocks)), last)

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        t = t[:, None]
        angles = t * torch.pi / 2 * torch.arange(1, FREQUENCIES + 1, device=t.device)
        learned: Tensor = self.layers(torch.cat([x, angles.sin(), angles.cos()], 1))
        return learned + x * (2 * t - 1) / ((1 - t) ** 2 + t**2)  # exact for Gaussian codes


def _varied(images: Tensor) -> Tensor:
    """Every fourth with its colours swapped, and every third moved by a pixel."""
    images[::4] = images[::4, torch.randperm(images.shape[1])]
    down, across = torch.randint(3, (2,)).tolist()
    padded = F.pad(images[1::3], (1, 1, 1, 1), "replicate")
    images[1::3] = padded[:, :, down : down + images.shape[2], across : across + images.shape[3]]
    return images
