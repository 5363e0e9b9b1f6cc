"""The base's own samples, which drift is measured from. An official task ships their measures."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from garbench.evaluation.base_samples import base_samples
from garbench.evaluation.image_set import Images, MeasuringNetworks
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.storage.files import read_tensors
from garbench.storage.formats import TENSOR
from garbench.storage.official import OfficialTasks
from garbench.storage.workspace import Workspace

PER_SAMPLE, MOST = 8, 50_000  # for each of a method's, and in all
CHECKED, TOLERANCE = 64, 0.02  # samples, and a share of the length of their measures


def base_pool(
    networks: MeasuringNetworks,
    samples: int,
    device: torch.device,
    workspace: Workspace,
    shipped: Path | None,
) -> Images:
    """With its codes and scores, so that no worker computes them again."""
    assert networks.base is not None
    count = min(PER_SAMPLE * samples, MOST)
    if shipped and shipped.is_file():
        pool = Images(count, networks, device, workspace)
        _adopt(pool, shipped)
    else:
        drawn = base_samples(networks.base, count, device, workspace)
        pool = Images(drawn, networks, device, workspace)
    for goal in range(len(networks.goals)):
        _ = pool.codes, pool.seen_for(goal).scores, pool.seen_for(goal).proxy_scores
    return replace(pool, workspace=None)


def pool_file(official: OfficialTasks) -> Path:
    return official.folder / f"{official.base}-pool.safetensors"


def shipped_measures(networks: MeasuringNetworks) -> dict[str, tuple[FrozenNetwork[Any], str]]:
    """By its name in that file, the network and the output that give each."""
    assert networks.base is not None
    attribute = networks.goals[0].attribute
    return {
        "codes": (networks.base, "encode"),
        f"judge/{attribute}": (networks.judges[0], "forward"),
        f"proxy/{attribute}": (networks.proxies[0], "forward"),
    }


def _adopt(pool: Images, file: Path) -> None:
    """Each measure only if this machine finds the same of the first few samples."""
    tensors, first = read_tensors(file, TENSOR)[0], pool.at(torch.arange(CHECKED))
    for name, (frozen, output) in shipped_measures(pool.networks).items():
        values, found = tensors[name].float(), frozen.measure(first, pool.device, output=output)
        agrees = (values[:CHECKED] - found).norm() <= TOLERANCE * found.norm()
        if agrees and len(values) == pool.source:
            pool.known[frozen.identity, output] = values
