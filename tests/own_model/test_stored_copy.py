"""The workspace's copy of a user's model."""

import pytest

import garbench
from own_model import pipelines

pytestmark = pytest.mark.slow


def test_repeating_the_run_repairs_a_flipped_bit(tmp_path):
    def run():
        task = {"base": f"diffusers:{model}", "reward": "jpeg", "set": {"dataset.images": 64}}
        board = garbench.run("base", preset="smoke", metrics="ms", workspace=place, **task)
        return board.set_index("method").runs["base"][0]

    model, place = pipelines.save(tmp_path / "model", side=12), tmp_path / "w"
    before = garbench.load(key := run(), workspace=place).sample(2)
    [copy] = place.glob("bases/*.safetensors")
    content = copy.read_bytes()
    copy.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    with pytest.raises(garbench.InputError, match="Repeat its"):
        garbench.load(key, workspace=place)
    assert garbench.load(run(), workspace=place).sample(2).equal(before)
