"""The examples in docs/own-data.md do what the page says."""

import re
from pathlib import Path

import pytest

from garbench_builtin.datasets.folder import Folder

PAGE = (Path(__file__).parents[2] / "docs" / "own-data.md").read_text("utf-8")
ANIMALS = ["cat.jpg", "dog.jpg", "owl.png"]


def table_rows(first_heading):
    table = re.search(rf"^\| {first_heading} \|.*?\n\n", PAGE, re.MULTILINE | re.DOTALL)[0]
    return [line.split("|")[1:-1] for line in table.strip().splitlines()[2:]]


@pytest.mark.parametrize("row", table_rows("Header"), ids=lambda row: row[0])
def test_in_each_shape_the_cat_beats_the_dog(read, row):
    votes = read("\n".join(re.findall("`(.*?)`", row[0] + row[1])), ANIMALS).votes["preference"]
    if votes.scores:
        assert votes.scores[0] > votes.scores[1]
    else:
        assert votes.rankings[0][:2] == (0, 1)


def test_the_options_are_the_datasets():
    options = dict(re.findall(r"`dataset\.(\w+)=(\w+)`", PAGE))
    assert Folder.Options(**options).model_fields_set == set(Folder.Options.model_fields)
