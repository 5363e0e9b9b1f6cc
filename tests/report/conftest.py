import pytest

from garbench.runs.history import recorded_results
from garbench.storage.workspace import Workspace


@pytest.fixture(scope="session")
def results(finished_workspace):
    """Those of `garbench run --preset smoke`."""
    return recorded_results(Workspace.open(finished_workspace))
