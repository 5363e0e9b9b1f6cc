"""The contract catches each way of breaking it, and says what to fix."""

import itertools

import pytest
import torch
from torch import nn

import garbench
from garbench import InputError, Method, check_method


class Sound(Method):
    """Learns the mean winner, and adds noise. The methods below each spoil one thing."""

    name = "sound"
    own_network = True

    class Options(garbench.Options):
        rate: float = 0.05

    def __init__(self, options, task):
        super().__init__(options, task)
        self.mean = nn.Parameter(torch.zeros(task.shape))
        self.optimiser = self.adam([self.mean], options.rate)

    def loss(self):
        return (self.task.preferences(4).images[:, 0] - self.mean).square().mean()

    def step(self):
        loss = self.loss()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return {"error": loss.detach()}

    def noise(self, n):
        return torch.randn(n, *self.task.shape, device=self.task.device)

    def sample(self, n, condition=None):
        return (self.mean + self.noise(n)).tanh()


class GreyOnly(Sound):
    def sample(self, n, condition=None):
        return super().sample(n)[:, :1]


class OutOfRange(Sound):
    def sample(self, n, condition=None):
        return 255 * super().sample(n)


class Bytes(Sound):
    def sample(self, n, condition=None):
        return garbench.to_uint8(super().sample(n))


class BareLoss(Sound):
    def step(self):
        return super().step()["error"]


class FloatLoss(Sound):
    def step(self):
        return {"error": super().step()["error"].item()}


class NanOnce(Sound):
    def step(self):
        return {**super().step(), "ratio": torch.tensor(0.0) / (self.updates - 7)}


class PairsOnly(Sound):
    def loss(self):
        winner, loser = self.task.preferences(4).images.unbind(1)
        return (winner - loser - self.mean).square().mean()


class CrashesLate(Sound):
    def loss(self):
        return super().loss() if self.updates < 0.9 * self.task.steps else self.fine_tune()


class KeepsStateOnTheClass(Sound):
    calls = itertools.count(1)

    def loss(self):
        return super().loss() + self.mean.sum() / next(self.calls)


class UnseededSamples(Sound):
    def noise(self, n):
        rng = torch.Generator()
        rng.seed()
        return torch.randn(n, *self.task.shape, generator=rng)


class SamplesInTrainMode(Sound):
    def __init__(self, options, task):
        super().__init__(options, task)
        self.norm = nn.BatchNorm2d(task.shape.channels)

    def noise(self, n):
        return self.norm.train()(super().noise(n))


class LearnsFromBeingSampled(Sound):
    weight = 1

    def loss(self):
        return self.weight * super().loss()

    def noise(self, n):
        self.weight = 9
        return super().noise(n)


class CountsInPython(Sound):
    seen = 0

    def loss(self):
        self.seen += 1
        return self.seen * super().loss()


class HidesItsOptimiser(Sound):
    def __init__(self, options, task):
        super().__init__(options, task)
        self.update = vars(self).pop("optimiser").step

    def step(self):
        self.zero_grad()
        self.loss().backward()
        self.update()
        return {}


class GrowsABuffer(Sound):
    def __init__(self, options, task):
        super().__init__(options, task)
        self.register_buffer("history", torch.zeros(0))

    def before_step(self):
        self.history = torch.cat([self.history, self.mean.detach().mean()[None]])


class SamplesFromAnAttribute(Sound):
    shift = 0

    def before_step(self):
        self.shift = self.mean.detach().mean()

    def noise(self, n):
        return super().noise(n) + self.shift


class NoiseOnCpu(Sound):
    def noise(self, n):
        return torch.randn(n, *self.task.shape)


class LateTargetOnCpu(Sound):
    def loss(self):
        late = self.updates > 0.9 * self.task.steps
        return (self.mean - torch.ones(self.task.shape)).square().mean() if late else super().loss()


class ReadsThenLeavesOnCpu(Sound):
    def loss(self):
        return (self.mean - torch.full(self.task.shape, self.mean.sum().item())).square().mean()


class ForgetsSuper(Sound):
    def __init__(self, options, task):
        nn.Module.__init__(self)


class Declines(Sound):
    @classmethod
    def unsupported(cls, options, task):
        return "it needs 256 px"


class MisspeltPreset(Sound):
    presets = {"paper": {"rte": 1}}


BREACHES = {
    GreyOnly: r"On colour images.*shape \(5, 1, 16, 16\).*here \(5, 3, 16, 16\)",
    OutOfRange: r"range from -25\d to 25\d. Keep them in \[-1, 1\]",
    Bytes: "returned torch.uint8",
    BareLoss: "Return the losses by name",
    FloatLoss: "'error' is a float. Return a scalar tensor",
    NanOnce: "'ratio' is nan at step 7",
    PairsOnly: r"Training failed in loss\(\) at test_broken_methods.py:\d+: ValueError",
    CrashesLate: "Training failed .* no attribute 'fine_tune'",
    KeepsStateOnTheClass: "Two runs with the same seed differ",
    UnseededSamples: "Sampling twice with one seed gave different images",
    SamplesInTrainMode: "Sampling changed norm.running_mean",
    LearnsFromBeingSampled: "Sampling during training changed how the run ended",
    CountsInPython: "resumed from a checkpoint ends differently.*Not stored: self.seen. ",
    HidesItsOptimiser: "ends differently.*optimisers held as attributes",
    GrowsABuffer: "Loading a checkpoint failed.*history.*buffers of a fixed shape",
    SamplesFromAnAttribute: "state_dict alone does not reproduce.*Not stored: self.shift. ",
    NoiseOnCpu: r"left on the CPU in sample\(\).*device=self.task.device",
    LateTargetOnCpu: r"left on the CPU in loss\(\)",
    ReadsThenLeavesOnCpu: r"left on the CPU in loss\(\)",
    ForgetsSuper: r"call super\(\).__init__",
    Declines: "declines every task of the check: it needs 256 px",
    MisspeltPreset: "Unknown option 'rte'. Did you mean 'rate'",
}


@pytest.mark.parametrize("method", BREACHES, ids=lambda method: method.__name__)
def test_a_breach_is_named_once(method):
    with pytest.raises(AssertionError, match=BREACHES[method]) as caught:
        check_method(method)
    assert str(caught.value).count("\n- ") <= 1


class Branches(Sound):
    def loss(self):
        loss = super().loss()
        return loss / 2 if loss > 1 else loss


class Masks(Sound):
    def loss(self):
        batch = self.task.preferences(4)
        return (batch.images[batch.mask] - self.mean).square().mean()


class Uploads(Sound):
    def loss(self):
        return super().loss() * torch.rand(1).to(self.task.device)[0]


class NeverLearns(Sound):
    def step(self):
        return {"error": self.loss()}


class SeedsItself(Sound):
    def noise(self, n):
        torch.default_generator.manual_seed(0)
        return super().noise(n)


class IgnoresTheCondition(Sound):
    conditioning = "native"


ADVICE = {
    Branches: "A step reads a value back",
    Masks: "A step makes a tensor whose size depends on values",
    Uploads: "A step copies a tensor from the CPU in loss()",
    NeverLearns: "Training does not change the samples",
    SeedsItself: "Every seed gives the same samples",
    IgnoresTheCondition: "Every condition gives the same samples",
}


@pytest.mark.parametrize("method", ADVICE, ids=lambda method: method.__name__)
def test_what_is_only_slow_or_odd_is_advice(method):
    [advice] = check_method(method)
    assert advice.startswith(ADVICE[method])


def test_a_sound_method_passes_and_leaves_the_callers_seeds_alone():
    before = torch.get_rng_state()
    assert check_method(Sound) == []
    assert torch.equal(torch.get_rng_state(), before)


def test_options_reach_the_method():
    assert check_method(Sound, rate=0)[0].startswith("Training does not change")
    with pytest.raises(InputError, match="Did you mean 'rate'"):
        check_method(Sound, rte=0)


def test_the_command_exits_with_1_for_a_breach_and_2_for_bad_input(cli, monkeypatch):
    from garbench.planning.registry import installed

    monkeypatch.setitem(installed().plugins["method"], "sound", NoiseOnCpu)
    broken = cli("plugin", "check", "sound")
    assert (broken.status, broken.out.splitlines()[0]) == (1, "sound breaks the contract.")
    monkeypatch.setitem(installed().plugins["method"], "sound", Sound)
    odd = cli("plugin", "check", "sound", "--set", "sound.rate=0")
    assert (odd.status, odd.out[:12], odd.err[:16]) == (0, "sound passes", "Advice: Training")
    assert cli("plugin", "check", "snd").status == 2
