import pytest
import torch

from garbench.training.stepping import Stepper
from tasks import grey_task, index_of, method_on


def brightness_after_training(device, **how):
    method = method_on(grey_task(steps=200).to(torch.device(device)), "garnet")
    stepper = Stepper(method, seed=0, **how)
    while not stepper.finished:
        stepper.advance()
    assert method.average.count == 200
    assert {p.dtype for p in method.parameters()} == {torch.float32}
    return index_of(method.eval().sample(64)).float().mean()


def test_bf16_learns_and_keeps_float32_weights():
    assert brightness_after_training("cpu", precision="bf16") > 60


@pytest.mark.cuda
@pytest.mark.parametrize("capture", [False, True])
@pytest.mark.parametrize("precision", ["float32", "tf32", "bf16"])
def test_every_gpu_mode_learns(precision, capture):
    assert brightness_after_training("cuda", precision=precision, capture=capture) > 60


@pytest.mark.cuda
@pytest.mark.parametrize("name", ["garnet", "garnet-mix", "fbgan", "dicgan", "gan-rk", "flow-dpo"])
def test_no_step_waits_for_the_gpu(name):
    method = method_on(grey_task().to(torch.device("cuda")), name)
    torch.cuda.set_sync_debug_mode("error")
    try:
        for method.updates in range(50):
            method.before_step()
            losses = method.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(loss.is_cuda and loss.isfinite() for loss in losses.values())


@pytest.mark.cuda
@pytest.mark.parametrize("flags", [(), ("--capture",)])
def test_a_whole_run_on_the_gpu(cli, tmp_path, flags):
    task = ("--preset", "smoke", "--steps", 100, "--device", "cuda", "--format", "json")
    ended = cli("run", *task, *flags, "--workspace", tmp_path)
    assert ended.status == 0, ended.err
    assert ended.rows["garnet"]["seeds"] == [0]


def test_capture_without_a_gpu_is_refused(cli, tmp_path):
    ended = cli("run", "--device", "cpu", "--capture", "--workspace", tmp_path)
    assert (ended.status, "needs a CUDA device" in ended.err) == (2, True)
