import shutil

import pytest

from tuning.toys import Blend


@pytest.fixture(scope="session")
def tuned_original(tune, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned") / "workspace"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GARBENCH_MLFLOW", "always")
        [study] = tune(folder, Blend, trials=5, prune=False).studies
    return folder, study


@pytest.fixture
def tuned(tuned_original, tmp_path):
    """A private workspace with five trials of `Blend`, at another path than it was made at."""
    return shutil.copytree(tuned_original[0], tmp_path / "moved")


@pytest.fixture
def study(tuned_original):
    return tuned_original[1].model_copy(deep=True)
