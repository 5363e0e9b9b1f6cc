"""Measure loading a large folder and sheet: python benchmarks/own_data_scale.py

Each size is loaded in a process of its own, with an empty cache, so that its peak memory is its
own. CPU seconds leave out importing torch; memory includes it.
"""

import csv
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

IMAGE_COUNTS = (5_000, 50_000)
COMPARISONS_PER_IMAGE = 10


def write_data(root: Path, images: int) -> None:
    """Noise PNGs of 32 px in 100 folders, and a left,right,choice sheet about them."""
    rng = np.random.default_rng(0)
    names = [f"{index % 100}/photo_{index}.png" for index in range(images)]
    for name in names:
        path = root / "photos" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(path)
    strength = rng.normal(size=images)
    left, right = rng.integers(images, size=(2, images * COMPARISONS_PER_IMAGE))
    left_wins = strength[left] - strength[right] > rng.logistic(size=len(left))
    with (root / "votes.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["left", "right", "choice"])
        for i, j, won in zip(left, right, left_wins, strict=True):
            writer.writerow([names[i], names[j], "left" if won else "right"])


def measure(root: Path) -> None:
    from garbench import Location
    from garbench_builtin.datasets.folder import Folder

    where = Location(folder=root / "photos", comparisons=root / "votes.csv", cache=root / "cache")
    dataset = Folder(Folder.Options(), where)
    start = time.process_time()
    images = len(dataset.load())
    loaded = time.process_time()
    dataset.describe()
    fitted = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(
        f"{images * COMPARISONS_PER_IMAGE:,} comparisons, {images:,} images: "
        f"load {loaded - start:.1f} CPU s, Bradley-Terry fit {fitted - loaded:.1f} CPU s, "
        f"peak memory {megabytes:,.0f} MB"
    )


if __name__ == "__main__":
    for count in IMAGE_COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            write_data(Path(folder), count)
            spawn = multiprocessing.get_context("spawn")
            process = spawn.Process(target=measure, args=(Path(folder),))
            process.start()
            process.join()
            if process.exitcode:
                sys.exit(process.exitcode)
