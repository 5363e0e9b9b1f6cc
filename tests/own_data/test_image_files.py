import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from garbench import InputError, Shape, find_images, read_images
from garbench.storage import image_files

SHAPE = Shape(3, 16, 16)
RED, WHITE = [255, 0, 0], [255, 255, 255]


def decoded(path, image, **saving):
    """Height × width × channels, after saving and reading."""
    image.save(path, **saving)
    return read_images([path], SHAPE)[0].permute(1, 2, 0)


def flat(mode, colour):
    return Image.new(mode, (20, 20), colour)


@pytest.mark.parametrize(
    ("name", "image", "saving", "colour"),
    [
        ("rgb.BMP", flat("RGB", "red"), {}, RED),
        ("bilevel.png", flat("1", 0), {}, [0, 0, 0]),
        ("clear.png", flat("RGBA", (0, 0, 0, 0)), {}, WHITE),
        ("half.png", flat("LA", (0, 128)), {}, [127] * 3),
        ("palette.gif", flat("P", 0), {"transparency": 0}, WHITE),
        ("keyed.png", flat("RGB", "red"), {"transparency": (255, 0, 0)}, WHITE),
        ("cmyk.jpg", flat("CMYK", (0, 255, 255, 0)), {}, RED),
        ("deep.png", flat("I;16", 64 * 257), {}, [64] * 3),
        ("deep-dark.png", flat("I;16", 200), {}, [1] * 3),
        ("deep-keyed.png", flat("I;16", 200), {"transparency": 200}, WHITE),
        ("deep.pgm", flat("I;16", 200), {}, [1] * 3),
        ("int.tif", flat("I", 64 * 257), {}, [64] * 3),
        ("float.tif", flat("F", 0.25), {}, [64] * 3),
        ("lab.tif", flat("LAB", (0, 128, 128)), {}, [0, 0, 0]),
        ("bad-profile.png", flat("RGB", "red"), {"icc_profile": b"damaged"}, RED),
        ("film.gif", flat("RGB", "red"), {"append_images": [flat("RGB", "blue")]}, RED),
    ],
)
def test_every_mode_has_the_colour_that_a_viewer_shows(tmp_path, name, image, saving, colour):
    assert decoded(tmp_path / name, image, **saving)[8, 8].tolist() == pytest.approx(colour, abs=2)


def test_a_colour_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    pixels = decoded(tmp_path / "x.png", flat("RGB", "blue"), icc_profile=swapped)
    assert pixels[8, 8].tolist() == pytest.approx(RED, abs=2)


@pytest.mark.parametrize("name", ["x.jpg", "x.png", "x.tif", "x.webp"])
def test_a_photo_is_turned_upright_and_padded_with_white(tmp_path, name):
    image, exif = Image.new("RGB", (400, 200), "black"), Image.Exif()
    image.paste("red", (0, 0, 200, 200))
    exif[0x0112] = 6  # Shown turned a quarter clockwise, so that its left is on top.
    pixels = decoded(tmp_path / name, image, exif=exif)
    assert pixels[2, 8].tolist() == pytest.approx(RED, abs=6)
    assert pixels[13, 8].tolist() == pytest.approx([0, 0, 0], abs=6)
    assert pixels[8, 1].tolist() == WHITE


def test_a_thin_strip_is_one_pixel_thick(tmp_path):
    pixels = decoded(tmp_path / "x.png", Image.new("L", (1000, 1)))
    assert int((pixels[..., 0] == 0).sum()) == 16


def test_unreadable_images_are_named(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
    Image.fromarray(noise).save(cut := tmp_path / "cut.png")
    cut.write_bytes(cut.read_bytes()[:500])
    with pytest.raises(InputError, match=r"cut\.png"):
        read_images([cut], SHAPE)
    (tmp_path / "empty.jpg").touch()
    with pytest.raises(InputError, match=r"empty\.jpg.*\n.*absent\.png"):
        read_images([tmp_path / "empty.jpg", tmp_path / "absent.png"], SHAPE)


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    flat("L", 0).save(path := tmp_path / "huge.png")
    png = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 20_000, 20_000) + png[24:29]
    path.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(InputError, match=r"huge\.png.*limit of 250,000,000 pixels"):
        read_images([path], SHAPE)


def test_the_cache_notices_a_picture_replaced_with_its_size_and_time_kept(tmp_path):
    flat("RGB", "red").save(path := tmp_path / "x.bmp")
    before, stat = read_images([path], SHAPE, cache=tmp_path), path.stat()
    flat("RGB", "white").save(path)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    after = read_images([path], SHAPE, cache=tmp_path)
    assert path.stat().st_size == stat.st_size
    assert [each[0, :, 8, 8].tolist() for each in (before, after)] == [RED, WHITE]


def test_the_cache_serves_until_a_file_or_the_decoder_changes(tmp_path, monkeypatch):
    path, cache = tmp_path / "x.png", tmp_path / "cache"

    def colour_and_entries():
        colour = read_images([path], SHAPE, cache=cache)[0, :, 8, 8].tolist()
        return colour, len(list(cache.glob("images-*")))

    flat("RGB", "red").save(path)
    assert colour_and_entries() == colour_and_entries() == (RED, 1)
    flat("L", 255).save(path)
    assert colour_and_entries() == (WHITE, 2)
    monkeypatch.setattr(image_files, "DECODER", image_files.DECODER + 1)
    assert colour_and_entries() == (WHITE, 3)


def test_stray_files_are_passed_over(tmp_path, caplog, monkeypatch):
    strays = ["notes.txt", "Thumbs.db", "._b.JPG", ".cache/x.png", "__MACOSX/b.JPG", "phone.HEIC"]
    for name in ["b.JPG", "a/deep/c.png", *strays]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/circle").symlink_to(tmp_path)
    assert find_images(tmp_path) == [tmp_path / "a/deep/c.png", tmp_path / "b.JPG"]
    assert "phone.HEIC" in caplog.text
    monkeypatch.setattr(image_files, "MAX_IMAGES", 1)
    with pytest.raises(InputError, match="limit of 1 images"):
        find_images(tmp_path)


def test_a_workspace_among_the_images_is_passed_over(tmp_path):
    for name in ["a.png", "x/runs/workspace.json", "x/runs/contact-sheets/photos.png", "x/b.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_images(tmp_path) == [tmp_path / "a.png", tmp_path / "x/b.png"]
    with pytest.raises(InputError, match="is a garbench workspace"):
        find_images(tmp_path / "x/runs")


def test_floats_from_minus_one_to_one_read_as_their_pngs_do(tmp_path, caplog):
    levels = np.array([[[0, 64], [128, 255]], [[130, 180], [200, 255]]], np.uint8)
    for index, image in enumerate(levels):  # the second has no negative value to show its range
        Image.fromarray((image / 127.5 - 1).astype(np.float32)).save(tmp_path / f"{index}.tif")
    assert read_images(find_images(tmp_path), Shape(1, 2, 2))[:, 0].tolist() == levels.tolist()
    assert "read as [-1, 1]" in caplog.text


def levels_of(folder, *rows, dtype=np.float32):
    """Each row is saved as an image, and read back with the others."""
    for index, row in enumerate(rows):
        Image.fromarray(np.array([row], dtype)).save(folder / f"{index}.tif")
    return read_images(find_images(folder), Shape(1, 1, len(rows[0])))[:, 0, 0].tolist()


@pytest.mark.parametrize("white", [1, 255, 65_535])
@pytest.mark.parametrize(("low", "high"), [(0, 1.02), (-0.15, 1.2), (-np.inf, np.inf)])
def test_an_overshoot_is_clipped(tmp_path, white, low, high):
    rows = np.array([[low, 0.2, high], [0, 0.2, 0.8]]) * white
    assert levels_of(tmp_path, *rows) == [[0, 51, 255], [0, 51, 204]]


@pytest.mark.parametrize(
    ("dtype", "white", "dark"),
    [(np.float32, 255, 1), (np.int32, 65_535, 250), (np.uint16, 65_535, 250)],
)
def test_a_dark_image_has_its_folders_range_and_is_named(tmp_path, caplog, dtype, white, dark):
    assert levels_of(tmp_path, [0, white], [0, dark], dtype=dtype) == [[0, 255], [0, 1]]
    assert f"1.tif, stay in the darkest tenth of the range [0, {white}]" in caplog.text


@pytest.mark.parametrize(("low", "high"), [(-2.1, 2.6), (0, 1.6), (0, 200), (-100, 100), (0, 1e6)])
def test_floats_of_no_known_range_are_refused(tmp_path, low, high):
    with pytest.raises(InputError, match=r"2\.tif, so black and white are unknown"):
        levels_of(tmp_path, [0, 1], [0, 0.9], [low, high])


@pytest.mark.parametrize("lows", [(0, 0, -0.3), (0, 0, -1), (-0.3, -0.3, -0.3), (-0.3,)])
def test_a_few_negative_values_do_not_choose_the_range(tmp_path, lows):
    with pytest.raises(InputError, match="black and white are unknown"):
        levels_of(tmp_path, *([low, 0, 1] for low in lows))


def test_each_condition_gets_one_folder_of_its_own(tmp_path):
    names = ["x", "./x", "x/y", "..", "../x", "/x", "x\\..", "C:x", "é" * 200, "é" * 201]
    for name in names:
        image_files.subfolder(tmp_path, name).mkdir()
    assert len(list(tmp_path.iterdir())) == len(names)


def test_a_png_with_much_metadata_opens(tmp_path):
    (text := PngImagePlugin.PngInfo()).add_text("workflow", "x" * 3_000_000, zip=True)
    Image.new("L", (4, 4), 90).save(tmp_path / "x.png", pnginfo=text)
    assert read_images([tmp_path / "x.png"], Shape(1, 4, 4)).unique().tolist() == [90]
