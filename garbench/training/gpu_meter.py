"""A job's use of its GPU. A reading that cannot be had is left out, and never stops the job."""

import subprocess
import threading
from statistics import fmean
from typing import Self

import torch

from garbench.storage.results import Point

MEMORY, UTILISATION = "gpu/peak_memory_mib", "gpu/utilisation_percent"
SAMPLE_SECONDS = 5


class GpuMeter:
    """A context manager. On any device but CUDA it does nothing."""

    def __init__(self, device: torch.device) -> None:
        self.device, self._readings = device, list[float]()
        self._finished = threading.Event()

    def __enter__(self) -> Self:
        if self.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(self.device)  # a worker runs many jobs
            # By UUID, as nvidia-smi's indices ignore CUDA_VISIBLE_DEVICES.
            uuid = getattr(torch.cuda.get_device_properties(self.device), "uuid", "")
            threading.Thread(target=self._sample, args=(f"GPU-{uuid}",), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()

    def points(self, step: int) -> list[Point]:
        """The job's peak memory so far, and the mean utilisation since the last call."""
        if self.device.type != "cuda":
            return []
        readings, self._readings = self._readings, []
        memory = Point(MEMORY, step, torch.cuda.max_memory_allocated(self.device) / 2**20)
        return [memory, Point(UTILISATION, step, fmean(readings))] if readings else [memory]

    def _sample(self, gpu: str) -> None:
        # On a thread, because between steps the GPU is idle.
        wait = 1
        while not self._finished.wait(wait):
            if (reading := utilisation(gpu)) is not None:
                self._readings.append(reading)
            wait = SAMPLE_SECONDS


def nvidia_smi(fields: str, *flags: str) -> str:
    """A line for each GPU, or nothing. It comes with the driver; torch's way needs pynvml."""
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits", *flags]
    try:
        return subprocess.check_output(command, timeout=10).decode(errors="replace").strip()
    except (OSError, subprocess.SubprocessError):
        return ""


def utilisation(gpu: str) -> float | None:
    """Of the whole GPU, in percent."""
    try:
        return float(nvidia_smi("utilization.gpu", f"--id={gpu}"))
    except ValueError:
        return None


def summary(history: list[Point]) -> dict[str, int]:
    """Over a whole run, whether or not it was interrupted."""
    memory = [point.value for point in history if point.name == MEMORY]
    busy = [point.value for point in history if point.name == UTILISATION]
    return ({"gpu_peak_memory_mib": round(max(memory))} if memory else {}) | (
        {"gpu_utilisation_percent": round(fmean(busy))} if busy else {}
    )
