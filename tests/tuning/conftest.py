import shutil

import pytest

from garbench.planning.spec import Resources, Spec
from garbench.runner import Runner
from garbench.storage.workspace import Workspace
from garbench.tuning import tuner
from garbench.tuning.request import Tuning
from tuning.toys import TASK, Blend


@pytest.fixture(scope="session")
def tune():
    def tune(folder, *methods, task=None, **tuning):
        with Runner(
            Workspace.open(folder), resources=Resources(device="cpu"), quiet=True
        ) as runner:
            spec = Spec.parse(methods=methods, **TASK | (task or {}))
            return tuner.tune(runner, spec, Tuning.parse(**tuning))

    return tune


@pytest.fixture(scope="session")
def tuned_original(tune, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned") / "workspace"
    [study] = tune(folder, Blend, trials=5, prune=False).studies
    return folder, study


@pytest.fixture
def tuned(tuned_original, tmp_path):
    """A private workspace with five trials of `Blend`, at another path than it was made at."""
    return shutil.copytree(tuned_original[0], tmp_path / "moved")


@pytest.fixture
def study(tuned_original):
    return tuned_original[1].model_copy(deep=True)
