import pytest

from garbench.storage.workspace import Workspace
from garbench.tracking.store import Store


@pytest.fixture(scope="session")
def results(finished_workspace):
    """Those of `garbench run --preset smoke`."""
    return Store(Workspace.open(finished_workspace)).results()
