"""Known answers on a plugin's base that takes prompts: a normal code about each prompt's mean."""

import json

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import garbench
from garbench import Aligner, Base, Defaults, Shape

pytestmark = pytest.mark.slow


class Still(nn.Module):
    def forward(self, x, t):
        return torch.zeros_like(x)


class Shades(Base):
    """A picture's red is its prompt's, its green its code's first number, and its blue the rest."""

    name, version = "shades", 1
    code_size, sampling_steps = 18, 1

    def __init__(self, options, shape, prompts):
        super().__init__(options, shape)
        self.prompts, self.flow = prompts, Still()
        self.register_buffer("texts", torch.tensor([*json.dumps(prompts).encode()]))

    native_shape = classmethod(lambda cls, options: Shape(3, 16, 16))
    known_prompts = classmethod(lambda cls, options: ((), 64))
    built = classmethod(lambda cls, *arguments: cls(*arguments))
    defaults = classmethod(lambda cls, preset: Defaults(backbone="steering"))

    def encode(self, images):
        return F.pad(4 * torch.cat([images[:, 1, 0, :1], images[:, 2, 0]], 1), (0, 1))

    def decode(self, codes):
        red, green = self.prompts_of(codes) % 4 / 2 - 0.75, codes[:, 0] / 4
        planes = torch.broadcast_tensors(red[:, None], green[:, None], codes[:, 1:-1] / 4)
        return torch.stack(planes, 1)[:, :, None].expand(-1, -1, 16, -1)

    def stored(self, images):
        return (images + 1) * 127.5


class Tilted(Aligner):
    """Moves each code by one deviation: up for half of the prompts, and down for the others."""

    name, version, trains, takes_prompts = "tilted", 1, False, True

    def sample(self, n, condition=None):
        codes = self.noise(n)
        wanted = [way(each.text) for each in self.base.prompts.at(self.base.prompts_of(codes))]
        return self.base.as_images(codes + F.pad(torch.tensor(wanted)[:, None], (0, 17)))


class Collapsed(Aligner):
    """One picture for each prompt, which together are as varied as the prompts."""

    name, version, trains, takes_prompts = "collapsed", 1, False, True

    def sample(self, n, condition=None):
        return self.base.as_images(self.base.matched(torch.zeros(n, 18), self.noise(n)))


def way(prompt):
    return 1.0 if int(prompt) % 2 else -1.0


def reward(images, prompts):
    constants = torch.tensor([100.0 * int(prompt) for prompt in prompts])
    return 50 * images[:, 1, 0, 0] * torch.tensor([*map(way, prompts)]) + constants


def test_the_win_rate_the_drift_and_the_diversity_are_within_prompts(tmp_path):
    (file := tmp_path / "prompts.txt").write_text("\n".join(map(str, range(40))))
    task = {"base": Shades, "prompts": file, "reward": reward, "preset": "smoke", "samples": 512}
    methods = ["base", "best-of-n", Tilted, Collapsed]
    rows = garbench.run(methods, **task, steps=1, workspace=tmp_path, quiet=True)
    rows = rows.set_index("method")
    assert rows["win_rate"]["best-of-n"] == pytest.approx(4 / 5, abs=0.03)
    assert rows["win_rate"]["tilted"] == pytest.approx(0.76, abs=0.03)  # Φ(1/√2)
    assert rows["kl"]["tilted"] == pytest.approx(0.5, abs=0.15)
    assert rows["kl"]["base"] < 0.1
    assert rows["diversity"]["tilted"] == pytest.approx(1, abs=0.2)
    assert rows["diversity"]["collapsed"] == 0
