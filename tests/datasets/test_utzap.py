import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from garbench import InputError, Location
from tasks import choose


def cell(items, shape):
    array = np.empty(len(items), dtype=object)
    for index, item in enumerate(items):
        array[index] = item
    return array.reshape(shape)


def rows(*triples):
    return np.array([[a, b, 1, label, 1, 1] for a, b, label in triples], dtype=float)


@pytest.fixture
def folder(tmp_path):
    """Six non-square shoes in the publisher's layout; shoe i has the grey level 10i."""
    data, brand = tmp_path / "ut-zap50k-data", tmp_path / "ut-zap50k-images" / "Boots" / "Inc"
    data.mkdir(), brand.mkdir(parents=True)
    for number in range(1, 7):
        Image.new("RGB", (136, 102), (10 * number,) * 3).save(brand / f"{number}.jpg", quality=100)
    paths = [f"Boots/Inc./{number}.jpg" for number in range(1, 7)]
    savemat(data / "image-path.mat", {"imagepath": cell(paths, (-1, 1))})
    ordered = [rows((1, 2, 1), (1, 3, 2)), rows((2, 1, 1)), rows((1, 2, 1)), rows((3, 2, 2))]
    savemat(data / "zappos-labels.mat", {"mturkOrder": cell(ordered, (1, 4))})
    savemat(
        data / "zappos-labels-fg.mat", {"mturkHard": cell([rows((4, 1, 1), (5, 1, 3))] * 4, (1, 4))}
    )
    return tmp_path


def utzap(folder, cache=None, **options):
    choice = choose("dataset", "utzap", **options)
    return choice.plugin(choice.options, Location(folder=folder, cache=cache or folder / "cache"))


def shoes(corpus, attribute):
    numbers = (corpus.images[:, 0, 16, 16] / 10).round().long()
    return numbers[corpus.attributes[attribute].comparisons.items].tolist()


def test_winners_come_first_and_ties_are_dropped(folder):
    corpus = utzap(folder).load()
    assert shoes(corpus, "open") == [[1, 2], [3, 1], [4, 1]]
    assert shoes(corpus, "comfort") == [[2, 3], [4, 1]]
    assert corpus.facts == {"lexi": False, "images": 4}
    assert (corpus.images[:, :, 0] == 255).all()  # padded with white, not stretched


def test_all_images_can_be_used(folder):
    corpus = utzap(folder, images="all").load()
    assert (len(corpus), shoes(corpus, "open")) == (6, [[1, 2], [3, 1], [4, 1]])


def test_lexi_pairs_are_added_by_name_when_asked_for(folder):
    (folder / "ut-zap50k-lexi").mkdir()
    with h5py.File(folder / "ut-zap50k-lexi" / "zappos-labels-real-lexi.mat", "w") as file:
        tables = {"comfort": rows((6, 5, 2)), "casual": rows((1, 6, 1)), "open": rows((6, 2, 1))}
        names = [file.create_dataset(f"n{n}", data=[[ord(c)] for c in n]).ref for n in tables]
        orders = [file.create_dataset(f"t{n}", data=t.T).ref for n, t in tables.items()]
        file.create_dataset("attrNames", data=[[r] for r in names], dtype=h5py.ref_dtype)
        file.create_dataset("mturkOrder", data=[[r] for r in orders], dtype=h5py.ref_dtype)
    corpus = utzap(folder, lexi=True).load()
    assert (shoes(corpus, "open")[-1], shoes(corpus, "comfort")[-1]) == ([6, 2], [5, 6])
    assert (len(shoes(corpus, "sporty")), corpus.facts["lexi"]) == (2, True)
    assert utzap(folder).load().facts == {"lexi": False, "images": 4}  # as on the official tasks


def test_a_missing_image_or_a_damaged_file_is_named(folder):
    next(folder.rglob("3.jpg")).unlink()
    with pytest.raises(InputError, match=r"the first is 3\.jpg"):
        utzap(folder).load()
    (folder / "ut-zap50k-data" / "zappos-labels.mat").write_bytes(b"<html>")
    with pytest.raises(InputError, match=r"zappos-labels\.mat is not the publisher's file"):
        utzap(folder).load()


@pytest.mark.real_data
def test_the_publishers_files_have_their_known_counts(tmp_path):
    found = utzap(Path(os.environ["GARBENCH_DATA"]) / "utzap", tmp_path).describe()
    assert found.facts["comparisons"] == {
        "open": 2863,
        "pointy": 2700,
        "sporty": 2766,
        "comfort": 2756,
    }
    assert not found.missing
