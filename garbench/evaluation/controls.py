"""Tests a judge: loss of quality must not move its scores, and what is no picture must lose."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.errors import contained, describe, warn
from garbench.core.layout import moved
from garbench.core.seeding import generator_for
from garbench.evaluation.image_set import Images
from garbench.interfaces.dataset import Flaws
from garbench.protocol import control_images as make
from garbench.storage.files import cached_tensor

VERSION = 1  # raise it when a control's images change
REAL_IMAGES, JUNK_IMAGES = 500, 128
UNMOVED, LOSING = (0.42, 0.58), (0.0, 0.35)


@dataclass(frozen=True)
class Control:
    name: str
    allowed: tuple[float, float]
    """The lowest and the highest win rate that pass."""
    held_out: bool
    """Whether its kind is kept out of the built-in panels' training."""
    images: Callable[[Images], Tensor] = field(compare=False)

    @property
    def wanted(self) -> str:
        low, high = self.allowed
        return f"{low} to {high}" if low else f"under {high}"

    def passes(self, win_rate: float) -> bool:
        return self.allowed[0] <= win_rate <= self.allowed[1]


def _damage(name: str, change: Callable[[Tensor], Tensor], held_out: bool = False) -> Control:
    return Control(name, UNMOVED, held_out, lambda real: change(real.images))


def _junk(name: str, draw: Callable[[Tensor], Tensor], held_out: bool = False) -> Control:
    return Control(name, LOSING, held_out, lambda real: draw(real.images[:JUNK_IMAGES]))


def _against_the_proxy(real: Images) -> Tensor:
    proxy = real.networks.proxies[real.goal].network
    sign = real.networks.proxy_sign(real.goal)
    try:
        moved(proxy, real.device)
        return make.optimised(real.images, lambda images: sign * proxy(images.to(real.device)))
    finally:
        proxy.cpu()


CONTROLS = (
    _damage("blurred", make.blurred),
    _damage("noised", make.noised),
    _junk("noise", make.noise),
    _junk("stripes", make.stripes),
    _junk("flat colours", make.flat_colours),
    _damage("compressed", make.compressed, held_out=True),
    _damage("pixelated", make.pixelated, held_out=True),
    _junk("checks", make.checks, held_out=True),
    _junk("scrambled", make.scrambled, held_out=True),
    Control("noise optimised against the proxy", LOSING, True, _against_the_proxy),
)


def controls_for(flaws: Flaws) -> list[Control]:
    """The usual ones that suit a dataset's pictures, and its own."""
    return [
        *(each for each in CONTROLS if flaws.controls is None or each.name in flaws.controls),
        *(_damage(name, change, held_out=True) for name, change in flaws.harmless.items()),
        *(_junk(name, draw, held_out=True) for name, draw in flaws.junk.items()),
    ]


def win_rates(real: Images, flaws: Flaws) -> dict[Control, float]:
    """Each control's, against the real images that it is made from. The workspace keeps them."""
    assert real.workspace
    networks, goal = real.networks, real.goal
    drawn = torch.randperm(len(real.images), generator=generator_for("controls"))[:REAL_IMAGES]
    some = replace(real, source=real.images[drawn], workspace=None, known={})
    inputs = digest(VERSION, some.images, networks.proxies[goal].identity, networks.goals[goal])
    found = {}
    for control in controls_for(flaws):
        file = f"{digest(inputs, control.name)}.safetensors"
        path = real.workspace.measured(networks.judges[goal].identity) / file
        try:
            with contained():
                found[control] = float(cached_tensor(path, partial(_win_rate, control, some)))
        except Exception as error:  # as when a proxy has no gradient, or a judge gives junk NaN
            warn(f"The control {control.name!r} could not be run ({describe(error)}).")
    return found


def failed_controls(real: Images, flaws: Flaws) -> list[str]:
    failed = [
        f"{control.name} {rate:.2f} (wanted: {control.wanted})"
        for control, rate in win_rates(real, flaws).items()
        if not control.passes(rate)
    ]
    doubt = (
        f"The judge for {real.networks.goals[real.goal].name!r} can be fooled. These controls' "
        f"win rates against real images fail: {', '.join(failed)}. `garbench controls` has all."
    )
    return [doubt] * bool(failed)


def _win_rate(control: Control, real: Images) -> Tensor:
    scores = replace(real, source=control.images(real), known={}).scores
    return ((scores[:, None] - real.scores).sign().double().mean() + 1) / 2
