"""Times the search for copies on growing sets of shapes, of which a tenth are JPEG copies.

python benchmarks/copies.py
"""

import io
import time

import numpy as np
import torch
from PIL import Image

from garbench import Corpus
from garbench.core.images import encoded, to_picture
from garbench.protocol.copies import originals
from garbench_builtin.datasets.shapes import draw


def as_jpeg(image):
    saved = encoded(to_picture(image).resize((96, 96)), "JPEG", quality=75)
    pixels = np.array(Image.open(io.BytesIO(saved)).resize((32, 32)))
    return torch.from_numpy(pixels).permute(2, 0, 1)


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for count in (6_250, 12_500, 25_000, 50_000, 100_000):
        copies = count // 10
        images = torch.cat([draw(lots, 32) for lots in torch.rand(count - copies, 6).split(500)])
        images = torch.cat([images, torch.stack([as_jpeg(image) for image in images[:copies]])])
        start = time.process_time()
        first = originals(Corpus(images=images, attributes={}))
        seconds, found = time.process_time() - start, np.mean(first[:copies] == first[-copies:])
        others = np.mean(first[:-copies] != np.arange(count - copies))
        print(f"{count:,}: {seconds:.1f} s, {found:.1%} found, {others:.2%} of the rest joined")
