import pytest
import torch

from controls import EXPECTED_FLAGS, control, jittered, measure
from prepared_tasks import prepared_for

pytestmark = pytest.mark.slow


@pytest.fixture(
    scope="module",
    params=["digits", *(pytest.param(n, marks=pytest.mark.real_data) for n in ("mnist", "utzap"))],
)
def prepared(request, tmp_path_factory):
    return prepared_for(tmp_path_factory.mktemp("flags"), dataset=request.param)


@pytest.mark.parametrize("name", EXPECTED_FLAGS)
def test_each_control_gets_its_flags(prepared, name):
    _, flags = measure(control(name, prepared), prepared)
    if name.startswith("optimised"):  # they may all climb to the same picture
        flags.discard("collapsed")
    assert flags == EXPECTED_FLAGS[name]


def test_a_table_of_a_few_hundred_is_collapsed_although_its_diversity_passes(prepared):
    torch.manual_seed(0)
    table = torch.cat([prepared.setup.real.images, prepared.setup.held_out.images])[:500]
    images = jittered(table[torch.randint(len(table), (2000,))])
    values, flags = measure(images, prepared, ("diversity", "repeat_rate"))
    assert (values["diversity"] > 0.3, flags) == (True, {"collapsed"})


def test_a_few_repeated_reals_get_high_precision_low_recall_and_their_flags(digits):
    train = digits.setup.train
    images = train.images[train.labels == 0][::11][torch.arange(200) % 10]
    names = ("win_rate", "precision", "recall", "diversity", "copy_rate", "likeness")
    values, flags = measure(images, digits, names)
    assert values["precision"] >= 0.8
    assert values["recall"] < 0.05
    assert values["win_rate"] > 0.9
    assert flags == {"collapsed", "memorised"}
