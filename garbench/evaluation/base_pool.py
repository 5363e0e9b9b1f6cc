"""The base's own samples, which drift is measured from. An official task ships their measures."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from garbench.evaluation.image_set import Images, MeasuringNetworks
from garbench.protocol.base_samples import base_samples
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.rankers import Track, unseen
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
    track: Track = unseen,
) -> Images:
    """With its codes and scores, so that no worker computes them again."""
    assert networks.base is not None
    count = min(PER_SAMPLE * samples, MOST) if networks.asked is None else PER_SAMPLE * samples
    if shipped and shipped.is_file():
        pool = Images(count, networks, device, workspace)
        _adopt(pool, shipped)
    else:
        drawn = base_samples(networks.base, count, device, workspace, track=track)
        pool = Images(drawn, networks, device, workspace)
    for goal in range(len(networks.goals)):
        _ = pool.misfit, pool.seen_for(goal).scores, pool.seen_for(goal).proxy_scores
    # The images would be copied to every worker, which hardly ever looks at them.
    pool.known.pop((networks.base.identity, "samples"), None)
    return replace(pool, source=count, workspace=None)


def pool_file(official: OfficialTasks) -> Path:
    return official.folder / f"{official.base}-pool.safetensors"


def shipped_measures(networks: MeasuringNetworks) -> list[tuple[FrozenNetwork[Any], str]]:
    """The networks and outputs whose values that file may hold."""
    assert networks.base is not None
    rankers = (networks.judges[0], networks.proxies[0])
    return [(networks.base, "encode"), *((ranker, "forward") for ranker in rankers)]


def _adopt(pool: Images, file: Path) -> None:
    """Each measure that begins with what this machine finds of the first few samples."""
    shipped = [each.float() for each in read_tensors(file, TENSOR)[0].values()]
    first = pool.at(torch.arange(CHECKED))
    for frozen, output in shipped_measures(pool.networks):
        found = frozen.measure(first, pool.device, output=output)
        for values in (each for each in shipped if each.shape == (pool.source, *found.shape[1:])):
            if (values[:CHECKED] - found).norm() <= TOLERANCE * found.norm():
                pool.known[frozen.identity, output] = values
