import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from garbench import InputError, Location, Part
from garbench_builtin.datasets.lfw import Lfw

FIRST, SECOND, TIE = range(3)


def write_face(path, shade):
    """Its central half has this shade, and the rest is white."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("L", (32, 32), 255)
    image.paste(shade, (8, 8, 24, 24))
    image.save(path, quality=100)


def annotate(folder, name, rows):
    names = np.array([[i, f"{a}.jpg", f"{b}.jpg"] for i, (a, b, _) in enumerate(rows)], object)
    votes = np.array([[i, *np.eye(3)[verdict]] for i, (*_, verdict) in enumerate(rows)])
    path = folder / "LFW10/annotations" / f"{name}.mat"
    path.parent.mkdir(exist_ok=True)
    savemat(path, {"images_compare": names, "attribute_strengths": votes})


def opened(folder, cache=None):
    return Lfw(Lfw.Options(size=16), Location(folder=folder, cache=cache or folder / "cache"))


def pairs_by_part(corpus, attribute):
    """The comparisons, as the numbers in the files' names."""
    shades, found = corpus.images[:, 0, 0, 0], {}
    for pair in corpus.attributes[attribute].comparisons.items:
        [part] = set(corpus.parts[pair].tolist())
        found.setdefault(part, []).append(tuple(shades[pair].tolist()))
    return found


@pytest.fixture
def folder(tmp_path):
    for person in range(30):
        for photo in range(2):
            write_face(tmp_path / f"lfw_funneled/P{person}/P{person}_{photo}.jpg", 100 + person)
    for number in range(1, 20):
        write_face(tmp_path / f"LFW10/images/{number}.jpg", number)
    annotate(tmp_path, "smiletrain", [(1, 2, FIRST), (3, 4, SECOND), (1, 3, TIE)])
    annotate(tmp_path, "smiletest", [(11, 12, 0), (14, 15, 0), (12, 13, 0), (16, 17, 0)])
    return tmp_path


def test_training_pairs_stay_and_test_pairs_are_halved(folder):
    assert pairs_by_part(opened(folder).load(), "smile") == {
        Part.TRAIN: [(1, 2), (4, 3)],
        Part.VALIDATION: [(11, 12), (12, 13)],
        Part.TEST: [(14, 15), (16, 17)],
    }


def test_another_attribute_loses_straddling_pairs_and_leaves_smile_alone(folder):
    before = pairs_by_part(opened(folder).load(), "smile")
    annotate(folder, "youngtrain", [(2, 5, FIRST)])
    annotate(folder, "youngtest", [(11, 14, FIRST), (17, 18, FIRST), (1, 2, FIRST)])
    corpus = opened(folder).load()
    assert opened(folder).attributes() == ["smile", "young"]
    assert pairs_by_part(corpus, "smile") == before
    assert pairs_by_part(corpus, "young") == {Part.TRAIN: [(2, 5)], Part.TEST: [(17, 18)]}


def test_generators_get_lfw_alone_held_out_by_person(folder):
    corpus = opened(folder).load()
    drawable = ~corpus.ranking_only
    people, parts = corpus.images[drawable, 0, 0, 0].tolist(), corpus.parts[drawable].tolist()
    assert sorted(people) == sorted(2 * [*range(100, 130)])
    assert len(set(zip(people, parts, strict=True))) == 30
    assert set(parts) == {Part.TRAIN, Part.VALIDATION, Part.TEST}
    assert corpus.facts == {"alignment": "lfw_funneled", "faces": 60}


def test_what_is_missing_is_named(folder):
    shutil.rmtree(folder / "lfw_funneled")
    (folder / "LFW10/images/12.jpg").unlink()
    assert opened(folder).describe().missing == [
        "the LFW images (one of lfw-deepfunneled, lfw_funneled, lfw)",
        "1 of LFW10/images (the first is 12.jpg)",
    ]
    with pytest.raises(InputError, match="garbench data fetch lfw"):
        opened(folder).load()


def test_a_damaged_annotation_file_is_named(folder):
    (folder / "LFW10/annotations/smiletest.mat").write_bytes(b"<html>")
    with pytest.raises(InputError, match=r"smiletest\.mat is not an LFW-10 annotation file"):
        opened(folder).load()


@pytest.mark.real_data
def test_the_real_files_are_split_in_halves(tmp_path):
    facts = opened(Path(os.environ["GARBENCH_DATA"]) / "lfw", tmp_path).describe("smile").facts
    assert facts["faces"] == 13_233
    assert facts["train_pairs"] > 300
    assert facts["validation_pairs"] == pytest.approx(facts["test_pairs"], abs=1)
