"""Colour palettes, with the mean of people's ratings."""

import numpy as np
import torch
from torch import Tensor

from garbench import Attribute, Corpus, Dataset, Defaults, Description, Download, Flaws, Preset
from garbench_builtin import OFFICIAL
from garbench_builtin.datasets.shared.missing import missing_data, reading
from garbench_builtin.datasets.shared.wording import more_or_less
from garbench_builtin.stripes import COLOURS, colours_of, drawn

FILE = "mturkData.mat"
ADDRESS = (  # of a public copy
    "https://raw.githubusercontent.com/lewiseng/preference-learning-for-color-palette-aesthetics/"
    f"fe7d9c81ef8749778110ea1d361cae6d306cfd1e/data/{FILE}"
)
SHA256 = "407bdd01db507602a77b7d92a0ab45694fe4a8a732cae406135a3d6940709827"
SIZE = (20, 20)
SMEAR = 128  # in grey levels; with less, the result passes for real palettes that are disliked


def off_colour(images: Tensor) -> Tensor:
    """Each colour moved at random. This blurs a palette, whose stripes' edges mean nothing."""
    colours = colours_of(images.float())
    moved = colours + SMEAR * torch.randn(colours.shape, generator=torch.Generator().manual_seed(0))
    return drawn(moved.round().clamp(0, 255).byte(), images.shape[2:])


def mirrored(images: Tensor) -> Tensor:
    return images.flip(3)


def turned(images: Tensor) -> Tensor:
    return images.transpose(2, 3)


class Palettes(Dataset):
    """Palettes of five colours, drawn as stripes, and rated by how much people liked them."""

    name = "palettes"
    display_name = "Colour palettes"
    version = 1
    _official = OFFICIAL / name
    licence = (
        "Palettes: O'Donovan, Agarwala and Hertzmann, Color Compatibility From Large Datasets, "
        "SIGGRAPH 2011, with ratings by Mechanical Turk workers. CC BY-NC-SA 2.5 Canada."
    )
    questions = more_or_less(liked="Which palette do you like {}?")
    downloads = (Download(urls=(ADDRESS,), provides=FILE, checksum=f"sha256:{SHA256}"),)
    # The controls of photographs that are left out would make another palette, or the same one.
    flaws = Flaws(
        blurred=off_colour,
        controls=("noised", "noise", "checks", "scrambled"),
        harmless={"mirrored": mirrored},
        junk={"level stripes": turned},
    )

    def attributes(self) -> tuple[str, ...]:
        return ("liked",)

    def defaults(self, preset: Preset) -> Defaults:
        flow = {"flow_width": 96, "flow_blocks": 2} if preset != "smoke" else {}
        return Defaults(
            preferences="scores",
            proxy="palette-linear",
            judge="palette-panel",
            encoder="oklab",
            options={"latent-flow": {"stripes": COLOURS, **flow}},
        )

    def load(self) -> Corpus:
        from scipy.io import loadmat

        if not (file := self.location.folder / FILE).is_file():
            raise missing_data(self, FILE)
        with reading(file):
            found = loadmat(file, variable_names=("data", "userNormalizedTargets"))
            rgb, ratings = found["data"], found["userNormalizedTargets"].ravel()
            if rgb.shape != (len(ratings), COLOURS, 3) or not ((rgb >= 0) & (rgb <= 1)).all():
                raise ValueError("it must hold five RGB colours, from 0 to 1, for each rating")
        # Palettes that were rated under several names become one.
        levels, same = np.unique(np.rint(255 * rgb).astype(np.uint8), axis=0, return_inverse=True)
        means = np.bincount(same.ravel(), ratings) / np.bincount(same.ravel())
        return Corpus(
            images=drawn(torch.from_numpy(levels).mT, SIZE),
            attributes={"liked": Attribute(scores=torch.from_numpy(means).float())},
            distinct=True,
        )

    def describe(self, attribute: str | None = None) -> Description:
        if not (self.location.folder / FILE).is_file():
            return Description(missing=[FILE])
        corpus = self.load()
        ratings = corpus.true_scores("liked")
        assert ratings is not None
        ordered = corpus.images[ratings.argsort()]
        return Description(
            facts={"images": len(corpus), "attributes": list(corpus.attributes)},
            gallery={"most liked": ordered[-12:], "least liked": ordered[:12]},
        )
