"""Every installed method passes the contract, and draws no advice: no step waits for the GPU."""

import pytest

import garbench
from garbench.planning.registry import installed


@pytest.mark.parametrize("name", sorted(installed().plugins["method"]))
def test_method_passes(name):
    assert garbench.check_method(name) == []
