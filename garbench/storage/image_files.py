"""Finding image files, and decoding them once, as a viewer shows them."""

import io
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
import PIL
import torch
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from torch import Tensor

from garbench.core import limits
from garbench.core.digest import digest
from garbench.core.errors import InputError, describe, warn
from garbench.core.images import Shape
from garbench.storage.files import cached_tensor
from garbench.storage.grey_ranges import WHITES, Range, depth_of, shared_range, to_eight_bits
from garbench.storage.workspace import MARKER

MAX_IMAGES = limits.SAMPLES
MAX_PIXELS = 250_000_000
MAX_TEXT = 256 << 20  # bytes of metadata in a PNG, unpacked
CHUNK = 64  # files that a thread takes at a time
DECODER = 2  # raise it when a file decodes to other pixels, or cached ones are kept

SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".png", ".apng", ".webp", ".avif", ".gif"),
    *(".bmp", ".tif", ".tiff", ".tga", ".pbm", ".pgm", ".ppm", ".pnm"),
}
UNSUPPORTED_SUFFIXES = {".heic", ".heif", ".jxl", ".svg", ".psd", ".dng", ".cr2", ".nef", ".arw"}
# Hidden files, and the thumbnails and resource forks that archivers and file servers leave.
CLUTTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


def find_images(folder: Path) -> list[Path]:
    """The image files in a folder and its subfolders, in the same order on every system."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    if os.access(folder / MARKER, os.F_OK):
        raise InputError(
            f"{folder} is a garbench workspace, so its images may be garbench's own. Keep yours "
            f"in another folder, or remove {MARKER} and choose another --workspace."
        )
    images: list[str] = []
    unsupported: list[str] = []
    for file in _files(folder, frozenset()):
        suffix = "." + file.rpartition(".")[2].lower()
        if suffix in SUFFIXES:
            images.append(file)
        elif suffix in UNSUPPORTED_SUFFIXES:
            unsupported.append(file)
        if len(images) > MAX_IMAGES:
            raise InputError(f"{folder} holds more than the limit of {MAX_IMAGES:,} images.")
    if unsupported:
        warn(
            f"Passed over {len(unsupported):,} picture(s) in formats that garbench does not read, "
            f"such as {min(unsupported)}. Convert them to JPEG or PNG to use them."
        )
    if not images:
        raise InputError(f"Found no images in {folder} or its subfolders.")
    images.sort(key=lambda file: unicodedata.normalize("NFC", file).replace(os.sep, "/"))
    return [Path(file) for file in images]


def _files(folder: Path, ancestors: frozenset[Path]) -> Iterator[str]:
    """Every file but clutter and workspaces. Links are followed, unless they lead in a circle."""
    if (real := folder.resolve()) in ancestors:
        return
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(CLUTTER)]
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from error
    if any(entry.name == MARKER for entry in entries):  # its sample grids are nobody's data
        return
    for entry in entries:
        if entry.is_dir():
            yield from _files(Path(entry.path), ancestors | {real})
        else:
            yield entry.path


def read_images(
    paths: Sequence[Path], shape: Shape, *, crop: float = 1.0, cache: Path | None = None
) -> Tensor:
    """Decode files to uint8 images of one shape, padded with white to keep their proportions.

    `crop` keeps that central fraction of each side. With a `cache` folder, the same files are
    decoded only once.
    """

    def decode_all() -> Tensor:
        images = np.empty((len(paths), *shape), np.uint8)

        def decode_from(start: int) -> None:
            for index, path in enumerate(paths[start : start + CHUNK], start):
                images[index] = _decode(path, shape, crop, ranges)

        # Headers first, so that a bad last file is not found after an hour of decoding.
        ranges = grey_ranges(read_headers(paths))
        # Pillow releases the GIL while it decodes.
        with _with_wider_limits(), ThreadPoolExecutor(min(8, torch.get_num_threads())) as pool:
            list(pool.map(decode_from, range(0, len(paths), CHUNK)))
        return torch.from_numpy(images)

    if cache is None:
        return decode_all()
    key = digest([_stamp(path) for path in paths], shape, crop, DECODER, PIL.__version__)
    return cached_tensor(cache / f"images-{key}.safetensors", decode_all)


def read_image(path: Path, shape: Shape, ranges: Mapping[str, Range]) -> Tensor:
    """As `read_images` gives it among the files that have these `grey_ranges`."""
    read_headers([path])  # it may have been replaced by one that is too large
    with _with_wider_limits():
        return torch.tensor(_decode(path, shape, 1.0, ranges))


def _stamp(path: Path) -> tuple[object, ...]:
    """`cp -p` and archivers keep a file's time of writing, but none can keep its time of change."""
    with _naming(path):
        stat = path.stat()
    return str(path.absolute()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


class Header(NamedTuple):
    size: tuple[int, int]
    mode: str


def read_headers(paths: Sequence[Path], most_named: int = 10) -> dict[Path, Header]:
    headers, faults = {}, []
    for path in paths:
        try:
            with _with_wider_limits(), _naming(path), Image.open(path) as image:
                headers[path] = Header(image.size, image.mode)
                if image.width * image.height > MAX_PIXELS:
                    size = f"{image.width:,}×{image.height:,}"
                    raise InputError(f"{size} is over the limit of {MAX_PIXELS:,} pixels")
        except InputError as fault:
            faults.append(str(fault))
            if len(faults) == most_named:
                break
    if faults:
        raise InputError("\n".join(faults))
    return headers


def grey_ranges(headers: Mapping[Path, Header]) -> dict[str, Range]:
    """Black and white, for each depth of the deep grey files. Decoding names any damaged one."""
    spans: dict[str, dict[Path, Range]] = {}
    for path in (path for path, header in headers.items() if header.mode.startswith(("F", "I"))):
        with _with_wider_limits(), suppress(InputError), _naming(path), Image.open(path) as image:
            values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
            spans.setdefault(depth_of(image), {})[path] = float(values.min()), float(values.max())
    return {depth: shared_range(depth, found) for depth, found in spans.items()}


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except PIL.UnidentifiedImageError as error:
        raise InputError(f"Cannot read the image {path}: it is damaged, or no image.") from error
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        raise InputError(f"Cannot read the image {path}: {describe(error)}.") from error


@contextmanager
def _with_wider_limits() -> Iterator[None]:
    """Pillow's own are below phone cameras' pixels, and the text that generators put in a PNG."""
    png = PngImagePlugin
    before = Image.MAX_IMAGE_PIXELS, png.MAX_TEXT_CHUNK, png.MAX_TEXT_MEMORY
    Image.MAX_IMAGE_PIXELS, png.MAX_TEXT_CHUNK, png.MAX_TEXT_MEMORY = None, MAX_TEXT, MAX_TEXT
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS, png.MAX_TEXT_CHUNK, png.MAX_TEXT_MEMORY = before


def _decode(path: Path, shape: Shape, crop: float, ranges: Mapping[str, Range]) -> np.ndarray:
    with _naming(path), Image.open(path) as file:
        # A large JPEG decodes several times faster at a fraction of its size.
        ample = round(4 * max(shape.height, shape.width) / crop)
        file.draft(None, (ample, ample))
        ImageOps.exif_transpose(file, in_place=True)
        image = _on_white(file, ranges).convert("RGB" if shape.channels == 3 else "L")
    x, y = (min(round(side * (1 - crop) / 2), (side - 1) // 2) for side in image.size)
    image = _padded(image.crop((x, y, image.width - x, image.height - y)), shape)
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


def _on_white(image: Image.Image, ranges: Mapping[str, Range]) -> Image.Image:
    """In 8-bit sRGB, with white behind whatever is transparent."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        depth = depth_of(image)
        image = to_eight_bits(image, *ranges.get(depth, (0, WHITES[depth][0])))
    alpha = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if image.mode != "CMYK":
        image = image.convert("RGB")
    transform = _to_srgb(profile, image.mode) if profile else None
    image = transform.apply(image) if transform else image.convert("RGB")
    if alpha is None:
        return image
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha)


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """`None` for a profile that is damaged or does not fit, which viewers ignore too."""
    try:
        source, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        # Threads share the transform, which is safe only without its cache.
        return ImageCms.buildTransform(source, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except (OSError, ImageCms.PyCMSError):
        return None


def _padded(image: Image.Image, shape: Shape) -> Image.Image:
    """Like `ImageOps.pad`, which fails on a strip that would be under one pixel thick."""
    scale = min(shape.width / image.width, shape.height / image.height)
    width, height = (max(1, round(side * scale)) for side in image.size)
    canvas = Image.new(image.mode, (shape.width, shape.height), "white")
    corner = round((shape.width - width) / 2), round((shape.height - height) / 2)
    canvas.paste(image.resize((width, height), Image.Resampling.BICUBIC), corner)
    return canvas


def subfolder(folder: Path, condition: str) -> Path:
    """Where a condition's images go. An attribute may be named anything, even `../x`."""
    if re.search(r"[/\\:]|^[. ]*$", condition):
        condition = quote(condition, safe="").replace(".", "%2E")
    too_long = len(os.fsencode(condition)) > 255
    return folder / (f"{condition[:40]}-{digest(condition)}" if too_long else condition)
