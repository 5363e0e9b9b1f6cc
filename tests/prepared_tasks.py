"""Prepared tasks, without MLflow."""

import torch

from garbench.evaluation.prepared_task import Preparation
from garbench.planning.plan import make_plan
from garbench.planning.spec import Spec
from garbench.storage.workspace import Workspace, data_folder


def preparation_for(folder, assessor="judge", data=None, **spec):
    workspace = Workspace.open(folder)
    plan = make_plan(Spec.parse(**{"preset": "smoke", **spec}), data_folder(data), workspace.cache)
    return Preparation(plan, workspace, assessor)


def prepared_for(folder, assessor="judge", **spec):
    preparation = preparation_for(folder, assessor, **spec)
    return preparation.finish(torch.device("cpu"), lambda steps, _: steps)
