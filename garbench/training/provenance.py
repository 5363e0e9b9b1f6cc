"""The software and hardware that a run was made on."""

import json
import os
import platform
import subprocess
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

import torch

from garbench.storage.keys.versions import HARNESS

_PACKAGES = ("garbench", "torch", "torchvision", "torch-fidelity", "timm", "numpy")


def provenance(device: torch.device) -> dict[str, Any]:
    return {
        **_software(),
        "device": str(device),
        "hardware": hardware(device),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
    }


def hardware(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else _processor()


@cache
def _software() -> dict[str, Any]:
    return {
        "python": platform.python_version(),
        "system": platform.platform(),
        "commit": _commit(),
        **{f"{part}_version": number for part, number in HARNESS.items()},
        **{package: version(package) for package in _PACKAGES},
    }


def _commit() -> str:
    """garbench's own commit: from its checkout, or from pip's record of a git install."""
    checkout = Path(__file__).parents[2]
    if (checkout / ".git").exists():
        try:
            command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=40"]
            return subprocess.run(command, capture_output=True, text=True).stdout.strip()
        except OSError:
            return "unknown"
    origin = json.loads(distribution("garbench").read_text("direct_url.json") or "{}")
    return str(origin.get("vcs_info", {}).get("commit_id", "unknown"))


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()
