import unicodedata

import pytest

from garbench import InputError
from garbench_builtin.datasets.sheets.names import CellError, Names

PATHS = ["1.png", "cats/2.png", "dogs/2.png", unicodedata.normalize("NFD", "dogs/Café au lait.JPG")]


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("./1.png", 0),
        ("1", 0),
        ("dogs\\2.png", 2),
        ("C:\\Users\\me\\photos\\cats\\2.png", 1),
        ("café au lait.jpg", 3),
        ("https://example.org/dogs/Caf%C3%A9%20au%20lait.JPG?size=2", 3),
    ],
)
def test_a_name_finds_its_image(name, image):
    assert Names(PATHS, "photos").find(name) == image


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("2.png", "could be 'cats/2.png' or 'dogs/2.png'"),
        ("cats/1.png", "not an image in the folder"),
        ("birds/2.png", "not an image in the folder"),
        ("1.jpg", "not an image in the folder"),
    ],
)
def test_a_name_is_never_guessed(name, message):
    with pytest.raises(CellError, match=message):
        Names(PATHS, "photos").find(name)


def test_files_of_two_other_folders_do_not_become_one_image():
    names = Names(PATHS, "photos")
    names.find("model_a/1.png")
    with pytest.raises(CellError, match="would both be"):
        names.find("model_b/1.png")


def scores(read, delimiter, cells, **options):
    rows = [f'{name}{delimiter}"{cell}"' for name, cell in zip("ab", cells, strict=True)]
    sheet = read("\n".join([f"image{delimiter}score", *rows]), **options)
    return [score for (score,) in sheet.votes["preference"].scores.values()]


@pytest.mark.parametrize(
    ("delimiter", "cells", "values"),
    [
        (";", ["1,125", "2"], [1.125, 2]),
        (",", ["1.125", "2"], [1.125, 2]),
        (";", ["1.234", "0,5"], [1234, 0.5]),
        (",", ["1,234", "0.5"], [1234, 0.5]),
        ("\t", ["1 234,5", "−1e-2"], [1234.5, -0.01]),
        (",", ["1.200E+03", "1,500"], [1200, 1500]),
        (",", ["50%", "7.5 %"], [0.5, 0.075]),
    ],
)
def test_numbers_are_read_as_their_column_writes_them(read, delimiter, cells, values):
    assert scores(read, delimiter, cells) == values


@pytest.mark.parametrize(
    ("delimiter", "cell", "point", "comma"),
    [(",", "1,234", 1234, 1.234), (";", "1.234", 1.234, 1234)],
)
def test_a_number_that_could_reverse_an_order_needs_an_option(read, delimiter, cell, point, comma):
    with pytest.raises(InputError, match=r"row 2: .*dataset\.decimal"):
        scores(read, delimiter, [cell, "987"])
    assert scores(read, delimiter, [cell, "987"], decimal="point") == [point, 987]
    assert scores(read, delimiter, [cell, "987"], decimal="comma") == [comma, 987]


@pytest.mark.parametrize("cell", ["inf", "1e999", "about 3", "4/5", "1_000", "10²"])
def test_what_is_no_number_is_refused(read, cell):
    with pytest.raises(InputError, match=r"row 3: .* is not a number"):
        scores(read, ",", ["1", cell])
