"""Prepared tasks, without MLflow."""

import torch

from garbench.planning.plan import make_plan
from garbench.planning.spec import Spec
from garbench.protocol.bench import Preparation
from garbench.storage.workspace import Workspace, data_folder


def preparation_for(folder, assessor="judge", data=None, **spec):
    workspace = Workspace.open(folder)
    plan = make_plan(Spec.parse(**{"preset": "smoke", **spec}), data_folder(data), workspace.cache)
    return Preparation(plan, workspace, assessor)


def bench_for(folder, assessor="judge", **spec):
    preparation = preparation_for(folder, assessor, **spec)
    return preparation.bench(torch.device("cpu"), lambda steps, _: steps)
