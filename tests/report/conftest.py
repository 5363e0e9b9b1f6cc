import pytest

from garbench.storage.workspace import Workspace
from garbench.tracking.store import Store


@pytest.fixture
def results(workspace):
    """Those of `garbench run --preset smoke`."""
    return Store(Workspace.open(workspace)).results()
