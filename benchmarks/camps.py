"""Find the camps among simulated annotators, and serve both: python benchmarks/camps.py FOLDER

Forty annotators give 50 votes each on 1,000 shapes. Twelve prefer the smaller shape, and the rest
the larger. Each camp's samples are scored by its own judge, and by their exact area.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import garbench
from garbench.core.images import to_picture
from garbench_builtin.datasets.folder import Folder
from garbench_builtin.datasets.shapes import area, draw

IMAGES, ANNOTATORS, MINORITY, VOTES = 1000, 40, 12, 50
DOUBT = 0.2  # the scale of a vote's noise, in standard deviations of the area


def write_votes(file: Path, areas: np.ndarray, minority: int) -> None:
    rng, who = np.random.default_rng(0), np.repeat(np.arange(ANNOTATORS), VOTES)
    left, right = rng.integers(IMAGES, size=(2, len(who)))
    gap = (areas[left] - areas[right]) / areas.std() * np.where(who < minority, -1, 1)
    choice = np.where(gap + DOUBT * rng.logistic(size=len(who)) > 0, "left", "right")
    votes = {"left": left, "right": right, "choice": choice, "annotator": who}
    pd.DataFrame(votes).to_csv(file, index=False)


def main(root: Path) -> None:
    photos, file, workspace = root / "shapes", root / "votes.csv", root / "workspace"
    photos.mkdir(parents=True, exist_ok=True)
    images = draw(torch.rand(IMAGES, 6, generator=torch.Generator().manual_seed(0)), 32)
    for number, image in enumerate(images):
        to_picture(image).save(photos / f"{number}.png")
    areas = area(garbench.to_float(images))
    for minority in (0, MINORITY):
        write_votes(file, areas.numpy(), minority)
        where = garbench.Location(folder=photos, comparisons=file, cache=root / "cache")
        facts = Folder(Folder.Options(), where).describe().facts
        right = sum(a["camp"] == 1 + (int(a["name"]) < minority) for a in facts["annotators"])
        print(f"{minority} reversed: camps {facts['camps']}, with {right} annotators in their own")
    camps = {"camp-1": 1, "camp-2": -1}
    board = garbench.run(
        "cgarnet",
        dataset=str(photos),
        comparisons=file,
        attr=list(camps),
        conditional=True,
        seeds=[11],
        set={"dataset.camps": True},
        workspace=workspace,
    )
    row = board.set_index("method").loc["cgarnet"]
    sampler = garbench.load(row["runs"][0], workspace=workspace)
    for camp, taste in camps.items():
        drawn = area(garbench.to_float(sampler.sample(2000, camp)))
        exact = (taste * (drawn[:, None] - areas) > 0).float().mean()
        print(f"{camp}: win_rate {row[f'win_rate/{camp}']:.3f} by its judge, {exact:.3f} by area")
    print(f"flags: {row['flags']}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
