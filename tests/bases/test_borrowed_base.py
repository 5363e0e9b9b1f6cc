"""`--base NAME:DATASET` takes a shipped base to other pictures."""

import pytest
import torch

from garbench import InputError, to_picture
from garbench_builtin import OFFICIAL
from prepared_tasks import preparation_for


@pytest.fixture
def own(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    noise = torch.randint(256, (60, 3, 40, 50), generator=torch.Generator().manual_seed(0))
    for index, image in enumerate(noise.byte()):
        to_picture(image).save(folder / f"{index}.png")
    rows = "".join(f"{a}.png,{b}.png\n" for a in range(60) for b in range(a + 1, 60, 5))
    (tmp_path / "votes.csv").write_text(f"winner,loser\n{rows}")
    return {"dataset": str(folder), "comparisons": tmp_path / "votes.csv"}


@pytest.mark.parametrize(
    ("source", "shape", "code_size"),
    [("utzap", (3, 32, 32), 64), ("mnist", (1, 28, 28), 16), ("palettes", (3, 20, 20), 15)],
)
def test_a_folder_is_read_to_fit_it_and_nothing_is_trained(tmp_path, own, source, shape, code_size):
    preparation = preparation_for(tmp_path / "work", base=f"latent-flow:{source}", **own)
    pretraining, workspace = preparation.pretraining, preparation.workspace
    base = pretraining.fit(workspace, torch.device("cpu"), track=None).network
    assert preparation.corpus.shape == base.shape == shape
    assert preparation.plan.networks.shape.channels == base.code_size == code_size
    shipped = OFFICIAL / source / "latent-flow.safetensors"
    assert workspace.base(pretraining.key).read_bytes() == shipped.read_bytes()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"base": "latent-flow:lfw"}, "ships for mnist, palettes, utzap, and not for 'lfw'"),
        ({"set": {"base.flow_steps": 5}}, "already trained, so base.flow_steps cannot be set"),
        ({"set": {"dataset.size": 64}}, "draws images of 3×32×32, and those of photos are 3×64×64"),
        ({"dataset": None, "comparisons": None}, "those of digits are"),
    ],
)
def test_what_does_not_fit_it_is_refused(tmp_path, own, spec, message):
    with pytest.raises(InputError, match=message):
        preparation_for(tmp_path / "work", **{"base": "latent-flow:utzap", **own, **spec})
