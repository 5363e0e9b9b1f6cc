import gzip
import os
import struct
from pathlib import Path

import pytest
import torch

from garbench import InputError, Location, Part
from garbench_builtin.datasets.mnist import Mnist
from garbench_builtin.datasets.mnist_imbalanced import MnistImbalanced


def write_idx(path, values):
    header = struct.pack(f">4B{values.dim()}I", 0, 0, 8, values.dim(), *values.shape)
    path.write_bytes(gzip.compress(header + values.byte().numpy().tobytes()))


def opened(plugin, data, **options):
    return plugin(plugin.Options(**options), Location(folder=data / plugin.name, cache=data))


@pytest.fixture
def data(tmp_path):
    """600 and 100 images, each with its digit as the brightness of one pixel."""
    (folder := tmp_path / "mnist").mkdir()
    for prefix, count in (("train", 600), ("t10k", 100)):
        images = torch.zeros(count, 28, 28)
        images[:, 2, 5] = labels = torch.arange(count) % 10
        write_idx(folder / f"{prefix}-images-idx3-ubyte.gz", images)
        write_idx(folder / f"{prefix}-labels-idx1-ubyte.gz", labels)
    return tmp_path


def test_images_labels_and_parts_line_up(data):
    corpus = opened(Mnist, data).load()
    assert corpus.shape == (1, 28, 28)
    assert corpus.images[:, 0, 2, 5].tolist() == corpus.labels.tolist()
    assert corpus.parts.tolist() == [Part.TRAIN] * 500 + [Part.VALIDATION] * 100 + [Part.TEST] * 100
    assert corpus.true_scores("small")[:3].tolist() == [0, -1, -2]


def test_a_missing_file_is_named_with_the_way_to_get_it(data):
    (data / "mnist/t10k-labels-idx1-ubyte.gz").unlink()
    dataset = opened(Mnist, data)
    assert dataset.describe().missing == ["t10k-labels-idx1-ubyte.gz"]
    with pytest.raises(InputError, match=r"t10k-labels.*garbench data fetch mnist") as error:
        dataset.load()
    assert str(data / "mnist") in str(error.value)


@pytest.mark.parametrize(
    "content",
    [b"", b"<html>", gzip.compress(b"\0\0\x08\x01\0\0\0\x09ab")],
    ids=["empty", "web page", "cut short"],  # gzip holds the time, and workers must agree on ids
)
def test_a_damaged_file_is_named(data, content):
    (data / "mnist/train-labels-idx1-ubyte.gz").write_bytes(content)
    with pytest.raises(InputError, match=r"train-labels-idx1-ubyte\.gz is damaged"):
        opened(Mnist, data).load()


def test_imbalance_withholds_only_training_sixes_and_always_the_same(data):
    corpus = opened(MnistImbalanced, data, kept=0.1).load()
    assert corpus.labels[corpus.parts == Part.WITHHELD].tolist() == [6] * 45
    assert (
        corpus.labels[corpus.parts == Part.TRAIN].bincount().tolist() == [50] * 6 + [5] + [50] * 3
    )
    assert corpus.labels[corpus.parts == Part.TEST].bincount().tolist() == [10] * 10
    assert corpus.true_scores("six").tolist() == (corpus.labels == 6).tolist()
    assert corpus.parts.equal(opened(MnistImbalanced, data, kept=0.1).load().parts)


@pytest.mark.real_data
def test_the_real_files_give_the_papers_counts():
    corpus = opened(MnistImbalanced, Path(os.environ["GARBENCH_DATA"])).load()
    assert corpus.parts.bincount().tolist() == [45_074, 10_000, 10_000, 4_926]
    assert corpus.facts == {"sixes_kept": 25}
    assert corpus.labels[:50_000].float().mean() == pytest.approx(4.45, abs=0.005)
