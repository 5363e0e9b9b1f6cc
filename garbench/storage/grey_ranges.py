"""Which values are black and white in grey images of more than eight bits."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from garbench.core.errors import InputError, warn

Range = tuple[float, float]

# By depth. 32-bit files do not state their range, so it is the smallest usual one that holds them.
WHITES = {"float": (1, 255, 65_535), "32-bit": (255, 65_535, 2**31), "16-bit": (65_535,)}
OVERSHOOT = 0.25  # of the range: resampling, or a decoder's unclamped output, goes this far out
SLIVER = 0.1  # of the range


def depth_of(image: Image.Image) -> str:
    if image.format == "PPM" and image.mode == "I":  # Pillow's mode for a 16-bit PGM
        return "16-bit"
    return {"F": "float", "I": "32-bit"}.get(image.mode, "16-bit")


def shared_range(depth: str, spans: Mapping[Path, Range]) -> Range:
    """One range for all the files, given each one's least and greatest value."""
    darkest, brightest = (
        min(spans, key=lambda p: spans[p][0]),
        max(spans, key=lambda p: spans[p][1]),
    )
    low, high = spans[darkest][0], spans[brightest][1]
    found = f"The {depth} images run from {low:.3g} in {darkest} to {high:.3g} in {brightest}"
    signed = low < -OVERSHOOT * max(high, 1)
    usual = [(-1, 1)] if signed and depth == "float" else [(0, white) for white in WHITES[depth]]
    for black, white in usual:
        margin, sliver = OVERSHOOT * (white - black), black + SLIVER * (white - black)
        dark = [path for path, (_, most) in spans.items() if most < sliver]
        pale = [path for path, (least, _) in spans.items() if least > black + margin]
        # A wider range that leaves most images black, or pale, was chosen by a few stray values.
        stray = (black, white) != (0, WHITES[depth][0]) and (
            len(pale if signed else dark) > len(spans) / 2
        )
        if (black < 0) == signed and black - margin <= low and high <= white + margin and not stray:
            break
    else:
        raise InputError(
            f"{found}, so black and white are unknown. Save them as PNG, or as floats in [0, 1]."
        )
    if low < -SLIVER * white or high > (1 + SLIVER) * white:
        warn(f"{found}. All are read as [{black}, {white}].")
    if dark:
        warn(
            f"{len(dark):,} of {len(spans):,} {depth} images, such as {dark[0]}, stay in the "
            f"darkest tenth of the range [{black}, {white}], and are nearly black. If they are not "
            "meant to be, scale them to that range."
        )
    return black, white


def to_eight_bits(image: Image.Image, black: float, white: float) -> Image.Image:
    """Pillow's `convert` would clip every value above 255 to white."""
    values = np.nan_to_num(np.asarray(image, np.float32)).clip(black, white)
    if "transparency" in image.info:
        values = np.where(values == image.info["transparency"], white, values)
    return Image.fromarray(((values - black) * (255 / (white - black))).round().astype(np.uint8))
