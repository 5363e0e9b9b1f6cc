"""Copies of one picture stay in one part of the split."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_sample_images

from garbench import Attribute, Corpus, Lists, Part, Shape, read_images
from garbench.protocol.copies import originals
from garbench.protocol.split import indices, true_pairs, with_parts
from prepared_tasks import preparation_for


def blocks(count):
    rng = torch.Generator().manual_seed(0)
    small = torch.randint(256, (count, 3, 4, 4), generator=rng, dtype=torch.uint8)
    return small.repeat_interleave(8, 2).repeat_interleave(8, 3)


def corpus_of(images, pairs=None, **more):
    attributes = {} if pairs is None else {"a": Attribute(comparisons=Lists(pairs))}
    return Corpus(images=images, attributes=attributes, **more)


def test_resized_and_compressed_photographs_of_any_proportions_are_found(tmp_path):
    rng, photos, paths = random.Random(0), load_sample_images().images, []
    for number in range(60):
        x, y = number % 30 * 12, rng.randrange(150)
        box = x, y, x + rng.randint(150, 280), y + rng.randint(150, 270)
        photo = Image.fromarray(photos[number // 30]).crop(box)
        small = photo.resize([round(0.4 * side) for side in photo.size])
        for name, picture in (("a.png", photo), ("b.jpg", photo), ("c.jpg", small)):
            paths.append(tmp_path / f"{number}{name}")
            picture.save(paths[-1], quality=60)
    found = originals(corpus_of(read_images(paths, Shape(3, 32, 32))))
    assert found.tolist() == [number // 3 * 3 for number in range(180)]


@pytest.mark.parametrize(
    "copies", [[7] + [0] * 99, [12] + [0] * 99, [300] + [0] * 99, [8] * 15, [40] * 3], ids=max
)
def test_a_picture_is_found_however_many_copies_it_has(tmp_path, copies):
    paths, expected = [], []
    for image, count in zip(blocks(len(copies)), copies, strict=True):
        picture = Image.fromarray(image.permute(1, 2, 0).numpy()).resize((128, 128))
        expected += [len(paths)] * (1 + count)
        for number in range(1 + count):
            paths.append(tmp_path / f"{len(paths)}.jpg")
            side = 128 - 32 * (number % 3)
            picture.resize((side, side)).save(paths[-1], quality=95 - number % 35)
    assert originals(corpus_of(read_images(paths, Shape(3, 32, 32)))).tolist() == expected


def test_a_mirrored_picture_is_a_copy():
    images = torch.cat([blocks(100), blocks(100)[:10].flip(3)])
    assert originals(corpus_of(images)).tolist() == [*range(100), *range(10)]


def test_two_crowds_of_copies_are_one_picture():
    images = (blocks(100) // 2)[[0] * 40 + [*range(1, 100)]]
    images[:20] += 2
    images[range(40), 0, 0, torch.arange(40) % 20] += 9
    assert originals(corpus_of(images)).tolist() == [0] * 40 + [*range(40, 139)]


@pytest.mark.parametrize("kind", ["blocks", "framed"])
def test_pictures_without_copies_keep_their_split(kind):
    images = blocks(1000)
    if kind == "framed":  # they differ in one corner alone
        images, corners = images[:1].repeat(1000, 1, 1, 1), images[..., ::8, ::8]
        images[..., :4, :4] = corners
    split = with_parts(corpus := corpus_of(images))
    assert split.parts.equal(with_parts(replace(corpus, distinct=True)).parts)
    assert split.ranking_only is None


def test_a_series_of_small_steps_is_not_one_picture():
    filling = (torch.arange(1024) < torch.arange(1000)[:, None]).view(-1, 1, 32, 32).byte() * 255
    assert np.bincount(originals(corpus_of(filling))).max() < 20


def test_no_picture_that_a_ranker_learns_is_in_its_test_and_none_is_a_reference_twice():
    pairs = torch.randint(600, (6000, 2), generator=torch.Generator().manual_seed(0))
    corpus = with_parts(corpus_of(blocks(150).repeat(4, 1, 1, 1), pairs))
    assert (corpus.parts.view(4, 150) == corpus.parts[:150]).all()
    learned, tested = (true_pairs(corpus, "a", part) % 150 for part in (Part.TRAIN, Part.TEST))
    assert len(tested) > 100
    assert not torch.isin(tested, learned).any()
    held_out = indices(corpus, Part.VALIDATION, Part.TEST, drawable=True)
    assert held_out.equal((corpus.parts[:150] != Part.TRAIN).nonzero()[:, 0])


def test_in_a_datasets_own_split_a_copy_joins_the_image_that_was_compared():
    images, parts = blocks(20)[[0, *range(20)]], torch.tensor([0, 2, 2] + [0] * 18)
    corpus = with_parts(corpus_of(images, torch.tensor([[1, 2]]), parts=parts))
    assert corpus.parts.tolist() == [2, 2, 2] + [0] * 18


def test_data_check_counts_them_and_too_few_pictures_are_blamed_on_them(cli, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for number, image in enumerate(blocks(10).repeat(6, 1, 1, 1)):
        Image.fromarray(image.permute(1, 2, 0).numpy()).save(folder / f"{number}.png")
    (sheet := tmp_path / "votes.csv").write_text("winner,loser\n0.png,1.png\n")
    flags = "--comparisons", sheet, "--workspace", tmp_path / "w"
    checked = cli("data", "check", folder, *flags, "--format", "json")
    assert json.loads(checked.out)["copies"] == 50
    assert "50 of the 60 images are copies" in checked.err
    assert "50 are copies" in cli("run", "--dataset", folder, *flags, "--preset", "smoke").err


@pytest.mark.parametrize("name", ["digits", pytest.param("utzap", marks=pytest.mark.real_data)])
def test_official_data_has_none_as_its_card_says(name, tmp_path):
    corpus = preparation_for(tmp_path, dataset=name).corpus
    assert (originals(replace(corpus, distinct=False)) == np.arange(len(corpus))).all()
