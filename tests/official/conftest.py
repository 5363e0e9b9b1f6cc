import pytest

from prepared_tasks import prepared_for


@pytest.fixture(scope="session")
def official_digits(tmp_path_factory):
    return prepared_for(tmp_path_factory.mktemp("official"), preset="quick")
