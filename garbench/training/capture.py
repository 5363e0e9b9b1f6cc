"""Replays steps from CUDA graphs: networks this small are bound by kernel launches."""

from collections import Counter
from collections.abc import Hashable, Mapping

import torch
from torch import Tensor

from garbench.interfaces.method import Method

WARM_UP = 3  # eager steps of each kind first, which create optimiser state and pick kernels


class CapturedSteps:
    """Calls `method.step`, through one graph for each kind of step that the method declares."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self.seen: Counter[Hashable] = Counter()
        self.graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Mapping[str, Tensor]]] = {}
        self.queries: dict[Hashable, int] = {}
        self.stream = torch.cuda.Stream()

    def __call__(self) -> Mapping[str, Tensor]:
        kind = self.method.step_kind()
        self.seen[kind] += 1
        if kind is None or self.seen[kind] <= WARM_UP:
            return self._eager()
        queries = self.method.task.queries
        if kind not in self.graphs:
            graph = torch.cuda.CUDAGraph()
            # This records the step, but runs nothing.
            with queries.apart(), torch.cuda.graph(graph, stream=self.stream):
                self.graphs[kind] = graph, self.method.step()
                self.queries[kind] = queries.count
        queries.spend(self.queries[kind])  # a replay calls no hook
        graph, losses = self.graphs[kind]
        graph.replay()
        return losses

    def _eager(self) -> Mapping[str, Tensor]:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            losses = self.method.step()
        torch.cuda.current_stream().wait_stream(self.stream)
        return losses
