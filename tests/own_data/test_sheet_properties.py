"""Whatever the shape and however it is saved, a sheet gives back the votes that were written."""

import contextlib
import csv
import io
import json
from itertools import pairwise

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from garbench import InputError
from garbench_builtin.datasets.sheets.bradley_terry import strengths
from garbench_builtin.datasets.sheets.votes import cut

NAMES = ["x.png", "naïve, or not.JPG", "sub/o'clock;1.png", "sub/deep/€ 5.webp", "10.png"]

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=80,
    suppress_health_check=list(HealthCheck),
)
images = st.integers(0, len(NAMES) - 1)
pairs = st.lists(images, min_size=2, max_size=2, unique=True).map(tuple)

# Each header, with the row for two images as shown and the index of the one that won.
SHAPES = {
    ("winner", "loser"): lambda shown, won: [shown[won], shown[1 - won]],
    ("rank_1", "rank_2"): lambda shown, won: [shown[won], shown[1 - won]],
    ("left", "right", "choice"): lambda shown, won: [*shown, ("left", "right")[won]],
    ("image_a", "image_b", "choice"): lambda shown, won: [*shown, "AB"[won]],
    ("image_1", "image_2", "winner"): lambda shown, won: [*shown, shown[won]],
    ("image_0", "image_1", "label_0"): lambda shown, won: [*shown, 1.0 - won],
}


@st.composite
def saved(draw, header, rows):
    """A table's bytes, in one of the forms that people save."""
    order = draw(st.permutations(range(len(header))))
    spell = draw(st.sampled_from([str, str.upper, lambda name: f" {name.replace('_', ' ')} "]))
    slash = draw(st.sampled_from("/\\"))
    header = [spell(header[i]) for i in order]
    rows = [[row[i] for i in order] for row in rows]
    rows = [[c.replace("/", slash) if isinstance(c, str) else c for c in row] for row in rows]
    form = draw(st.sampled_from([",", ";", "\t", "jsonl", "xlsx"]))
    if form == "jsonl":
        records = (dict(zip(header, row, strict=True)) for row in rows)
        text = "\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    else:
        rows.insert(draw(st.integers(0, len(rows))), [])
        table = [*draw(st.sampled_from([[], [["Votes; May, June"], []]])), header, *rows]
        if form == "xlsx":
            return as_workbook(table)
        text = as_delimited(table, form, decimal="," if form == ";" else ".")
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))
    return text.encode(
        draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]))
    )


def as_workbook(table):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in table:
        workbook.active.append(row)
    workbook.save(file)
    return file.getvalue()


def as_delimited(table, delimiter, decimal):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(
        [str(c).replace(".", decimal) if isinstance(c, float) else c for c in row] for row in table
    )
    return file.getvalue()


@seeded
@given(st.lists(st.tuples(pairs, st.integers(0, 1)), min_size=1, max_size=6), st.data())
def test_comparisons_come_back_as_written(read, votes, data):
    header = data.draw(st.sampled_from(list(SHAPES)))
    rows = [SHAPES[header]([NAMES[image] for image in shown], won) for shown, won in votes]
    sheet = read(data.draw(saved(header, rows)), NAMES)
    assert sheet.votes["preference"].rankings == [(s[won], s[1 - won]) for s, won in votes]


@seeded
@given(st.lists(st.integers(-(10**7), 10**7), min_size=2, max_size=5, unique=True), st.data())
def test_scores_come_back_as_written(read, thousandths, data):
    rows = [[NAMES[image], value / 1000] for image, value in enumerate(thousandths)]
    sheet = read(data.draw(saved(("image", "score"), rows)), NAMES)
    assert list(sheet.votes["preference"].scores.values()) == [[score] for _, score in rows]


@seeded
@given(
    st.sampled_from([*SHAPES, ("ranking",), ("image", "score"), ("list", "image", "rank"), ()]),
    st.lists(st.sampled_from([*',,,\n\n"[]{}>;\0%-', "x.png", "10", "1", "left", "://", " = "])),
    st.binary(max_size=3),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, header, pieces, tail):
    with contextlib.suppress(InputError):
        read((",".join(header) + "\n" + "".join(pieces)).encode() + tail, NAMES)


@pytest.mark.parametrize("length", [2, 10, 11, 19, 20, 21, 101, 1000])
def test_a_cut_ranking_still_implies_its_whole_order(length):
    pieces = list(cut(tuple(range(length))))
    assert all(2 <= len(piece) <= 10 and list(piece) == sorted(piece) for piece in pieces)
    assert set(pairwise(range(length))) <= {pair for piece in pieces for pair in pairwise(piece)}
    assert sum(map(len, pieces)) < 2.2 * length


def test_bradley_terry_recovers_the_strengths_that_made_the_votes():
    rng, true = np.random.default_rng(0), np.linspace(-1.5, 1.5, 6)
    i, j = rng.integers(6, size=(2, 6000))
    won = true[i] - true[j] > rng.logistic(size=6000)
    fitted = strengths(np.where(won, i, j), np.where(won, j, i), 7)
    assert fitted[:6] == pytest.approx(true, abs=0.15)
    assert np.isnan(fitted[6])
