import pytest
import torch

import logged
from garbench.storage.results import Point
from garbench.training import gpu_meter


@pytest.mark.parametrize(
    ("script", "reading"),
    [("echo ' 87'", 87), ("echo '[N/A]'", None), ("exit 6", None), ("", None)],
)
def test_utilisation_is_read_or_left_out(tmp_path, monkeypatch, script, reading):
    if script:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert gpu_meter.utilisation("GPU-0") == reading


def test_the_summary_spans_the_whole_history():
    values = {gpu_meter.MEMORY: (900, 700), gpu_meter.UTILISATION: (40, 80), "loss/critic": (1, 2)}
    history = [Point(name, i, value) for name in values for i, value in enumerate(values[name])]
    assert gpu_meter.summary(history) == {"gpu_peak_memory_mib": 900, "gpu_utilisation_percent": 60}
    assert gpu_meter.summary(history[-2:]) == {}


@pytest.mark.cuda
@pytest.mark.mlflow
def test_a_gpu_run_records_its_device_memory_and_utilisation(cli, tmp_path):
    flags = ["--preset", "smoke", "--methods", "garnet", "--steps", 2000, "--seeds", "0,1"]
    ended = cli("run", *flags, "--device", "cuda:0", "--jobs", 2, "--workspace", tmp_path)
    assert ended.status == 0, ended.err
    runs = logged.runs(tmp_path, "method")
    assert len(runs) == 2
    for run in runs:
        assert run.data.tags["provenance.hardware"] == torch.cuda.get_device_name(0)
        assert run.data.metrics[gpu_meter.MEMORY] > 1
        assert 0 < int(run.data.tags["provenance.gpu_utilisation_percent"]) <= 100
