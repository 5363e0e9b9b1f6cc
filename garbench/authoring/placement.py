"""Finds, without a GPU, what would go wrong on one.

The method runs on torch's `meta` device, whose tensors have shapes but no values. It stands in for
the GPU while every operation is watched.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental import _config as meta_config
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from garbench.authoring.faults import BreachError, place
from garbench.core.errors import describe
from garbench.interfaces.method import Method

META = torch.device("meta")
MOST_READS = 10_000  # values are made up, so a loop that waits for one may never end
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_SIZED_BY_VALUES = {"nonzero", "masked_select", "bincount", "_unique2", "unique_dim"}


def check_placement(build: Callable[[], Method]) -> list[str]:
    """`build` builds on `META`. Raises `BreachError`, or returns advice."""
    watch = _Watch()
    config: Any = meta_config
    try:
        # The setting lets a boolean index through, as though it chose everything.
        with watch, config.patch(meta_nonzero_assume_all_nonzero=True):
            _exercise(build(), watch)
    except BreachError:
        raise
    except Exception as error:  # the same code ran on the CPU, so it must need real values
        cause = describe(error).splitlines()[0]
        return [*watch.advice, f"Devices could be checked only up to a line{place(error)}: {cause}"]
    return watch.advice


def _exercise(method: Method, watch: "_Watch") -> None:
    """Steps are slow here, so take one of each kind, and the first, middle and last."""
    steps = method.task.steps
    kinds: set[Hashable] = set()
    for method.updates in range(steps):
        method.before_step()
        kind = method.step_kind()
        if kind not in kinds or method.updates in (steps // 2, steps - 1):
            kinds.add(kind)
            with watch.stepping():
                method.step()
    method.updates = steps
    with torch.no_grad():
        method.eval().sample(2, 0 if method.task.conditional else None)


class _Watch(TorchDispatchMode):
    """Refuses what CUDA would refuse, and notes where a step would wait for it."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.advice: list[str] = []
        self._in_step = False
        self._reads = 0

    @contextmanager
    def stepping(self) -> Iterator[None]:
        # Optimisers are excused: on a GPU they take another path, which reads nothing back.
        with (
            register_optimizer_step_pre_hook(lambda *_: setattr(self, "_in_step", False)),
            register_optimizer_step_post_hook(lambda *_: setattr(self, "_in_step", True)),
        ):
            self._in_step = True
            yield
            self._in_step = False

    def __torch_dispatch__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        name, kwargs = func.overloadpacket.__name__, kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        on_device = any(tensor.is_meta for tensor in tensors)
        on_host = any(tensor.ndim and not tensor.is_meta for tensor in tensors)  # scalars may mix
        target = args[0].device if name == "copy_" else kwargs.get("device")
        if name in ("_to_copy", "copy_") and target is not None:
            if on_device and target != META:
                self._read()
                return args[0] if name == "copy_" else _made_up(args[0], kwargs.get("dtype"))
            if on_host and target == META:
                self._note("copies a tensor from the CPU")
        elif on_device and name in ("_local_scalar_dense", "equal"):
            self._read()
            return True if name == "equal" else _made_up(args[0]).item()
        elif on_device and on_host:
            if name not in _INDEXING or not all(map(_fits_a_device, (args[0], *args[2:3]))):
                raise BreachError(
                    f"A tensor is left on the CPU{place()}, so {name} would fail on a GPU. "
                    "Outside __init__, create tensors with device=self.task.device."
                )
            self._note("indexes with a tensor from the CPU")
        elif on_device and (name in _SIZED_BY_VALUES or _is_masking(name, args)):
            self._note("makes a tensor whose size depends on values, as a boolean index does")
        return func(*args, **kwargs)

    def _read(self) -> None:
        self._note("reads a value back, as .item(), .cpu() or `if tensor:` do")
        self._reads += self._in_step
        if self._reads > MOST_READS:
            raise RuntimeError("it keeps reading values")

    def _note(self, what: str) -> None:
        if self._in_step:
            advice = f"A step {what}{place()}. That waits for the GPU, and rules out --capture."
            if advice not in self.advice:
                self.advice.append(advice)


def _made_up(like: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    return torch.ones(like.shape, dtype=dtype or like.dtype, device="cpu")


def _fits_a_device(tensor: Tensor) -> bool:
    return tensor.is_meta or not tensor.ndim


def _is_masking(name: str, args: Sequence[Any]) -> bool:
    if name not in _INDEXING or (name != "index" and not args[2].ndim):  # that is a masked_fill
        return False
    return any(index is not None and index.dtype == torch.bool for index in args[1])
