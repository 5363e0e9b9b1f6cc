"""A library call neither takes its caller's global state nor changes it."""

import os
import random
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import torch

import garbench
from garbench.core.isolation import isolated


def state():
    cuda, mkldnn = torch.backends.cuda.matmul, torch.backends.mkldnn
    return {
        "threads": torch.get_num_threads(),
        "defaults": (torch.get_default_dtype(), torch.get_default_device()),
        "modes": (torch.is_grad_enabled(), torch.is_inference_mode_enabled()),
        "autocast": torch.is_autocast_enabled("cpu"),
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "precision": [b.fp32_precision for b in (cuda, torch.backends.cudnn.conv, mkldnn.matmul)],
        "backends": (torch.backends.cudnn.benchmark, mkldnn.enabled),
        "random": (torch.get_rng_state().tolist(), np.random.get_state()[1][0], random.getstate()),
        "environment": dict(os.environ),
    }


@contextmanager
def unusual_caller():
    with isolated(threads=2), ExitStack() as stack:
        torch.set_default_dtype(torch.float64)
        torch.use_deterministic_algorithms(True)
        torch.backends.mkldnn.matmul.fp32_precision = "bf16"
        torch.backends.cuda.matmul.fp32_precision = "tf32"
        torch.backends.cudnn.benchmark, torch.backends.mkldnn.enabled = True, False
        for mode in (torch.inference_mode(), torch.autocast("cpu"), torch.device("meta")):
            stack.enter_context(mode)
        yield


def test_an_unusual_caller_gets_the_usual_numbers_and_keeps_its_state(cli, workspace, tmp_path):
    usual = cli("leaderboard", "--format", "json", "--workspace", workspace).rows["garnet"]
    images, outside = garbench.load("garnet", workspace=workspace).sample(8), state()
    with unusual_caller():
        before, new = state(), {"workspace": tmp_path / "new"}
        board = garbench.run("garnet", preset="smoke", threads=1, quiet=True, **new)
        torch.set_num_threads(1)
        again = garbench.load("garnet", **new).sample(8)
        assert garbench.check_method("oversample") == []
        torch.set_num_threads(2)
        assert state() == before
    row = board.set_index("method").loc["garnet"]
    assert (row.board, row.runs) == (usual["board"]["key"], usual["runs"])
    assert (row.fd, again.tolist()) == (usual["metrics"]["fd"]["mean"], images.tolist())
    assert state() == outside


def test_the_older_switches_are_put_back_too():
    with isolated():
        torch.set_float32_matmul_precision("medium")
        with isolated():
            assert not torch.backends.cuda.matmul.allow_tf32
        assert torch.get_float32_matmul_precision() == "medium"
    assert torch.backends.cudnn.allow_tf32


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_to_float_leaves_its_input_alone(dtype):
    images = torch.full((2, 3, 4, 4), 255, dtype=dtype).to(memory_format=torch.channels_last)
    assert (garbench.to_float(images).min(), images.min()) == (1, 255)
