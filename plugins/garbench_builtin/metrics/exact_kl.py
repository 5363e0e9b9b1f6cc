"""The whole drift of a tuned flow's codes, by change of variables through its Euler steps."""

from collections.abc import Callable

import torch
from torch import Tensor

from garbench import Evaluation, Metric, Setting, warn

Flow = Callable[[Tensor, Tensor], Tensor]
SAMPLES = 32
LARGEST_CODE = 256  # a Jacobian takes a backward pass for each of a code's numbers
GUESSES, CORRECTIONS, TOLERANCE = 12, 6, 1e-3
DAMPING = 0.7  # whole guesses swing about the answer where a step doubles distances


class ExactKl(Metric):
    """A tuned flow's KL from the base, in its codes. Most of it may not show in the pictures."""

    name = "exact_kl"
    display_name = "Exact KL"
    version = 2
    default, order = True, 15
    direction = {"exact_kl": "lower"}
    from_weights = True

    def unsupported(self, setting: Setting) -> str | None:
        return None if setting.on_base else "it needs --base"

    def compute(self, evaluation: Evaluation) -> dict[str, float]:
        if (flows := evaluation.flows) is None or flows.base.pretrained:
            return {}
        if flows.base.code_size > LARGEST_CODE:
            return {}
        base, rng = flows.base, torch.Generator().manual_seed(0)
        noise = torch.randn(SAMPLES, base.code_size, generator=rng).to(evaluation.device)
        ratios = log_ratios(flows.tuned, base.flow, noise, base.sampling_steps)
        if not ratios.isfinite().all():
            warn("A flow's steps cannot be undone for every sample, so it has no exact_kl.")
            return {}
        error = ratios.std() / SAMPLES**0.5
        return {"exact_kl": float(ratios.mean()), "exact_kl/standard_error": float(error)}


@torch.no_grad()
def log_ratios(tuned: Flow, reference: Flow, noise: Tensor, steps: int) -> Tensor:
    """log p(x)/p_ref(x), at the codes that the tuned flow makes of the noise; NaN if unknown."""
    times = [torch.full_like(noise[:, 0], remaining / steps) for remaining in range(steps, 0, -1)]
    x, ratios = noise, -noise.square().sum(1) / 2
    for t in times:
        x, jacobian = _step(tuned, x, t, steps)
        ratios = ratios - jacobian.logdet()
    for t in reversed(times):
        x, jacobian = _undo(reference, x, t, steps)
        ratios = ratios + jacobian.logdet()
    return ratios + x.square().sum(1) / 2


@torch.enable_grad()
def _step(flow: Flow, x: Tensor, t: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    """One Euler step, and its Jacobian for each code."""
    x = x.detach().requires_grad_()
    moved = x - flow(x, t) / steps
    axes = torch.eye(x.shape[1], device=x.device)[:, None].expand(-1, len(x), -1)
    [rows] = torch.autograd.grad(moved, x, axes, is_grads_batched=True)
    return moved.detach(), rows.transpose(0, 1)


def _undo(flow: Flow, end: Tensor, t: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    """Where a step to `end` began. Iterating is cheap, and Newton's method finishes the rest."""
    x = end
    for _ in range(GUESSES):
        x = x.lerp(end + flow(x, t) / steps, DAMPING)
    reached, jacobian = _step(flow, x, t, steps)
    for _ in range(CORRECTIONS):
        if not (off := (reached - end).norm(dim=1) > TOLERANCE).any():
            break
        x[off] -= torch.linalg.solve(jacobian[off], (reached - end)[off])
        reached[off], jacobian[off] = _step(flow, x[off], t[off], steps)
    return x.where((reached - end).norm(dim=1, keepdim=True) <= TOLERANCE, torch.nan), jacobian
