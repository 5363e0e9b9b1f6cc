import pytest

from prepared_tasks import prepared_for


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    return prepared_for(tmp_path_factory.mktemp("digits"), target_shares="0.5,0.3,0.2")
