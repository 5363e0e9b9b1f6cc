"""What other devices and systems need, as far as a CPU can show it."""

import os
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode

from garbench import InputError
from garbench.authoring.networks import trainings
from garbench.core import layout
from garbench.core.isolation import CPU, isolated
from garbench.training import devices, gradient_check
from garbench.training.gradient_check import TOLERANCE, backbone_training, gradient_error
from tasks import grey_task, method_on

TRAININGS = dict(trainings())


class Kernels(TorchDispatchMode):
    """Notes the calls that torch 2.11 to 2.13 get wrong on some GPU."""

    def __init__(self):
        super().__init__()
        self.channels_last, self.padded = set(), set()

    def __torch_dispatch__(self, op, _, args=(), kwargs=None):
        name = op.name()
        if "backward" in name and ("batch_norm" in name or "pool" in name):
            maps = args[1]
            if maps.ndim == 4 and maps.stride(1) == 1 and not maps.is_contiguous():
                self.channels_last.add(name)
            if name == "aten::avg_pool2d_backward" and any(args[4]):
                self.padded.add(name)
        return op(*args, **kwargs or {})


@pytest.mark.parametrize("name", TRAININGS)
def test_no_network_takes_a_kernel_that_a_gpu_gets_wrong(name, monkeypatch):
    monkeypatch.setattr(layout, "CHANNELS_FIRST", {"cpu"})
    with Kernels() as seen:
        gradient_error(TRAININGS[name], CPU, steps=2)
    assert (seen.channels_last, seen.padded) == (set(), set())


def test_elsewhere_the_layout_is_channels_last_and_the_gradients_are_the_same(monkeypatch):
    layouts, seen = iter([set(), {"cpu"}]), Kernels()

    def training(device):
        monkeypatch.setattr(layout, "CHANNELS_FIRST", next(layouts))
        with seen:
            TRAININGS["method garnet"](device)

    assert gradient_error(training, CPU) < TOLERANCE / 10
    assert seen.channels_last == {"aten::native_batch_norm_backward"}


class WrongBatchNorm(TorchDispatchMode):
    def __torch_dispatch__(self, op, _, args=(), kwargs=None):
        result = op(*args, **kwargs or {})
        return (result[0].flip(2), *result[1:]) if "batch_norm_backward" in op.name() else result


def wrong_the_second_time(training):
    modes = iter([Kernels(), WrongBatchNorm()])

    def faulty(_):
        with next(modes):
            training(CPU)

    return faulty


def test_a_wrong_kernel_is_found():
    assert gradient_error(wrong_the_second_time(TRAININGS["method garnet"]), CPU) > 5 * TOLERANCE


def test_a_wrong_kernel_stops_a_job_unless_the_user_trusts_it(monkeypatch):
    backbone, gpu = grey_task().backbone, torch.device("cpu", 1)
    faulty = wrong_the_second_time(backbone_training(backbone))
    monkeypatch.setattr(gradient_check, "backbone_training", lambda _: faulty)
    with pytest.raises(InputError, match=r"dcgan's gradients are \d+% off.*garbench doctor"):
        gradient_check.guard(backbone, gpu)
    monkeypatch.setenv(gradient_check.TRUST, "1")
    gradient_check.guard(backbone, gpu)


def test_random_numbers_come_from_the_cpu_whatever_the_device():
    def after(device):
        torch.manual_seed(0)
        with gradient_check._CpuRandomness():
            drawn = torch.randn(3, device=device), torch.randperm(4, device=device)
        assert {each.device.type for each in drawn} == {device}
        return torch.rand(1)

    assert after("meta") == after("cpu")


@pytest.mark.cuda
@pytest.mark.parametrize("name", TRAININGS)
def test_the_gpus_gradients_are_the_cpus(name):
    assert (gradient_error(TRAININGS[name], torch.device("cuda")) or 0) < TOLERANCE


def test_doctor_reports_and_writes_nothing(cli, tmp_path, monkeypatch):
    quick = {name: each for name, each in TRAININGS.items() if name != "ranker vgg16"}
    monkeypatch.setattr("garbench.authoring.networks.trainings", quick.items)
    ended = cli("doctor", "--device", "cpu", "--workspace", tmp_path / "w", "--data-dir", tmp_path)
    assert ended.status == 0, ended.err
    for fact in (f"torch {torch.__version__.partition('+')[0]}", "Device: cpu", "GB free", "judge"):
        assert fact in ended.out
    assert "garbench data fetch utzap" in ended.out
    assert int(ended.out.split("Networks: ")[1].split()[0]) > 30
    assert not any(tmp_path.iterdir())


def test_an_unfused_adam_keeps_its_rate_where_reading_it_costs_no_wait():
    method = method_on(grey_task().to(torch.device("meta")), "garnet")
    assert method.critic_optimiser.param_groups[0]["lr"].device == CPU


def test_stylegan_downsamples_as_padded_pooling_does():
    from garbench_builtin.backbones.stylegan2.layers import downsample

    x = torch.randn(2, 3, 8, 8)
    padded = F.avg_pool2d(F.avg_pool2d(F.avg_pool2d(x, 2, 1, padding=1), 2, 1), 2)
    torch.testing.assert_close(downsample(x), padded)


@pytest.mark.parametrize("precision", ["float32", "tf32"])
def test_a_users_newer_precision_switch_is_no_fault(precision):
    matmul = torch.backends.cuda.matmul
    with isolated():
        matmul.fp32_precision = "tf32"
        with devices.arithmetic(CPU, precision):
            assert matmul.allow_tf32 == torch.backends.cudnn.allow_tf32 == (precision == "tf32")
            assert torch.backends.mkldnn.matmul.fp32_precision == "ieee"
        assert matmul.fp32_precision == "tf32"


@pytest.fixture
def card(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GeForce GTX 1080, 470.1'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)


@pytest.mark.usefixtures("card")
def test_a_wheel_without_cuda_is_named(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    notice = devices.device_notice("auto")
    assert "The GPU (GeForce GTX 1080, driver 470.1) is not used" in notice
    assert "built without CUDA" in notice
    assert "--device cpu leaves the GPU idle" in devices.device_notice("cpu")


@pytest.mark.usefixtures("card")
@pytest.mark.parametrize(
    ("listed", "error"),
    [
        (False, "The NVIDIA driver is too old"),
        (True, "no kernel image is available"),
    ],
)
def test_a_gpu_that_cannot_work_is_passed_over_or_refused(monkeypatch, listed, error):
    def fail():
        raise RuntimeError(f"{error}\nand advice on debugging")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: listed)
    monkeypatch.setattr(torch.cuda, "init", fail)
    assert devices.find_device("auto") == CPU
    assert devices.device_notice("auto").endswith(f"{error}.")
    with pytest.raises(InputError, match=f"{error}. Try --device cpu"):
        devices.find_device("cuda")


def test_every_run_names_its_device(cli, workspace):
    ended = cli("run", "--preset", "smoke", "--device", "cpu", "--workspace", workspace)
    assert ended.err.count("Device: cpu (") == 1


@pytest.mark.parametrize("form", ["table", "md"])
def test_a_board_goes_through_a_pipe_under_a_legacy_code_page(workspace, form):
    command = [sys.executable, "-m", "garbench", "leaderboard", "--workspace", workspace]
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "↑" in subprocess.check_output([*command, "--format", form], env=legacy).decode()


def test_steps_flush_subnormal_numbers_and_the_caller_keeps_them():
    tiny = torch.tensor(1e-30)
    with devices.arithmetic(CPU, "float32"):
        assert tiny * 1e-10 == 0
    assert tiny * 1e-10 > 0
