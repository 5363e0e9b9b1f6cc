"""A user's script, written for the first release. It must never need an edit."""

import json
import sys

import garbench
from garbench import to_float
from garbench_builtin.methods.fbgan import Fbgan

DIMMING = 0.9


class Dim(Fbgan):
    name = "dim"

    class Options(Fbgan.Options):
        floor: float = -1.0

    def reals(self, n):
        first = to_float(self.task.images[:n])
        return (DIMMING * super().reals(n) + 0.1 * first).clamp(min=self.options.floor)


workspace = sys.argv[1]
board = garbench.run([Dim, "garnet"], dataset="bars", preset="smoke", workspace=workspace)
images = garbench.load(Dim, workspace=workspace).sample(4, seed=1)
runs = dict(zip(board.method, board.runs, strict=True))
print(json.dumps({"runs": runs, "columns": list(board), "shape": list(images.shape)}))
