"""A GARNet step in plain PyTorch, arranged as the authors arrange theirs: the speed baseline."""

import torch
from torch import nn

RANKER_TARGET, GENERATOR_TARGET = (15.0, 10.0, 0.0), (5.0, 0.0, 10.0)  # winner, loser, fake


class AuthorsStep:
    def __init__(self, task, width=128):
        self.task, self.pairs, device = task, task.batch_size, task.device
        self.generator = nn.Sequential(
            nn.Linear(128, 4 * width * 16),
            nn.BatchNorm1d(4 * width * 16),
            nn.ReLU(inplace=True),
            nn.Unflatten(1, (4 * width, 4, 4)),
            nn.ConvTranspose2d(4 * width, 2 * width, 2, 2),
            *_doubling(2 * width, width),
            *_doubling(width, 3),
            nn.Tanh(),
        ).to(device)
        self.ranker = nn.Sequential(
            *_halving(3, width),
            *_halving(width, 2 * width),
            *_halving(2 * width, 4 * width),
            nn.Flatten(),
            nn.Linear(4 * width * 16, 1),
        ).to(device)
        self.generator_optimiser = torch.optim.Adam(self.generator.parameters(), 2e-4, (0.5, 0.999))
        self.ranker_optimiser = torch.optim.Adam(self.ranker.parameters(), 2e-4, (0.5, 0.999))
        self.ranker_target = torch.tensor(RANKER_TARGET, device=device).softmax(0)
        self.generator_target = torch.tensor(GENERATOR_TARGET, device=device).softmax(0)
        self.partners = slice(None)  # which real each fake is interpolated with

    def __call__(self):
        self.ranker.requires_grad_(True)
        reals = self._reals()
        with torch.no_grad():
            fakes = self._fakes(2 * self.pairs)
        loss = 1e-4 * self.ranker(reals).square().mean()
        loss = loss + self._listnet(reals, fakes, self.ranker_target)
        mix = torch.rand(len(reals), 1, 1, 1, device=reals.device)
        between = (mix * reals[self.partners] + (1 - mix) * fakes).requires_grad_()
        [slope] = torch.autograd.grad(self.ranker(between).sum(), between, create_graph=True)
        loss = loss + 10 * (slope.flatten(1).norm(dim=1) - 1).square().mean()
        self.ranker_optimiser.zero_grad()
        loss.backward()
        self.ranker_optimiser.step()

        self.ranker.requires_grad_(False)  # to the baseline's advantage
        loss = self._listnet(self._reals(), self._fakes(self.pairs), self.generator_target)
        self.generator_optimiser.zero_grad()
        loss.backward()
        self.generator_optimiser.step()

    def _reals(self):
        return self.task.preferences(self.pairs).images.flatten(0, 1).contiguous()

    def _fakes(self, n):
        return self.generator(torch.randn(n, 128, device=self.task.device))

    def _listnet(self, reals, fakes, target):
        scores = torch.cat([self.ranker(reals).view(-1, 2), self.ranker(fakes)[: self.pairs]], 1)
        return -(target * (scores.softmax(1) + 1e-10).log()).sum(1).mean()


def _doubling(before, after):
    return nn.BatchNorm2d(before), nn.ReLU(inplace=True), nn.ConvTranspose2d(before, after, 2, 2)


def _halving(before, after):
    return nn.Conv2d(before, after, 3, 2, 1), nn.LeakyReLU()
