"""What a sheet's values mean: choices, shares, codes and encodings. Image n is n.png."""

import re
import shlex

import pytest

from garbench import InputError
from garbench.planning.choice import Choice, assign
from garbench_builtin.datasets.folder import Folder

FILES = [f"{number}.png" for number in range(30)]


def outcomes(read, header, cells, **options):
    """A letter for each row: first, second, tie or unanswered."""
    rows = [f"{10 + 2 * i}.png;{11 + 2 * i}.png;{cell}" for i, cell in enumerate(cells)]
    votes = read("\n".join([header, *rows]), FILES, **options).votes["preference"]
    letters = dict.fromkeys(votes.tie_rows, "t")
    letters |= {
        row: "fs"[won % 2] for row, (won, _) in zip(votes.rows, votes.rankings, strict=True)
    }
    return "".join(letters.get(row, "u") for row in range(len(rows)))


@pytest.mark.parametrize(
    ("cells", "options", "meant"),
    [
        ("leftvote rightvote tievote bothbad_vote", {}, "fstt"),
        ("model_a model_b tie", {}, "fst"),
        ("left timeout right", {}, "fus"),
        (
            "1 2 3 4 5 9",
            {"first_wins": "1,2", "second_wins": "4|5", "tie": 3, "unanswered": 9},
            "fftssu",
        ),
        (
            "oui non bof nul lent",
            {"first_wins": "Oui", "tie": "bof, nul", "unanswered": "lent"},
            "fsttu",
        ),
        ("left right left!! slow", {"first_wins": "left!!", "unanswered": "slow"}, "fsfu"),
        ("caf\u00e9 cafe\u0301 th\u00e9", {"first_wins": "caf\u00e9"}, "ffs"),
        ("x,y z", {"second_wins": "x,y"}, "sf"),
        ("a b", {"first_wins": "b"}, "sf"),
        ("s l", {"first_wins": "s"}, "fs"),
        ("1 0", {"first_wins": 1, "tie": "0,5"}, "fs"),
        ("0.025 0.5 0.975 1.000", {"first_wins": 1}, "stff"),
        ("20% 50% 70%", {"second_wins": 1}, "fts"),
    ],
)
def test_each_choice_means_what_it_is_said_to(read, cells, options, meant):
    assert outcomes(read, "left;right;choice", cells.split(), **options) == meant


@pytest.mark.parametrize(
    ("cells", "options", "unknown"),
    [
        ("left right slow oops 7", {}, "slow oops 7"),
        ("arrowleft arrowright slow", {}, "arrowleft arrowright slow"),
        ("arrowleft arrowright slow", {"first_wins": "arrowleft"}, "arrowright slow"),
        ("left right slow oops", {"first_wins": "oops"}, "slow"),
        ("a l", {}, "a l"),
        ("s l slow", {"first_wins": "s"}, "l slow"),
        ("0.025 0.9", {}, "0.025 0.9"),
        ("1 0", {"first_wins": 1, "second_wins": 2}, "0"),
    ],
)
def test_every_unknown_choice_is_listed_and_none_is_guessed(read, cells, options, unknown):
    with pytest.raises(InputError) as refusal:
        outcomes(read, "left;right;choice", cells.split(), **options)
    assert re.findall(r"'(\S+)' in 1", str(refusal.value)) == unknown.split()
    assert set(re.findall(r"dataset\.\w+=(\w+)", str(refusal.value))) == {"VALUES"}


def test_a_choice_has_one_meaning(read):
    with pytest.raises(InputError, match="gives 'y' a second meaning"):
        outcomes(read, "left;right;choice", "xy", first_wins="x,y", tie="y")


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("a;b;preference_for_a", ["0,9", "0,025", "0,5", ""], {}),
        ("a;b;preference_for_a", ["0.9", "0", "0.5", ""], {"choice": "preference_for_a"}),
        ("a;b;share_b", ["10%", "100%", "50%", "-1"], {"unanswered": -1}),
        ("a;b;share_a;share_b", ["0.67;0.34", ";1", "0.5;0.5", ";"], {}),
        ("a;b;votes_a;votes_b;ties", ["0.5;0.3;0.2", ";1.000;", "0.3;0.2;0.5", ";;"], {}),
        ("a;b;votes_a;votes_b;ties", ["3;;", ";2;", ";;1", ";;"], {}),
        ("a;b;choice;share_a", ["a;0.1", "b;0.9", "tie;1", ";1"], {}),
    ],
)
def test_shares_and_blanks_are_read(read, header, cells, options):
    assert outcomes(read, header, cells, **options) == "fstu"


def scores(read, cells, column="rating", **options):
    rows = [f"{image},{cell}" for image, cell in enumerate(cells.split())]
    votes = read("\n".join([f"image,{column}", *rows]), FILES, **options).votes["preference"]
    return [score for (score,) in votes.scores.values()]


def offered(refusal):
    """The options of each way out, as the command line reads them."""
    for setting in re.findall(r"--set (\S+?)(?:\. | with)", str(refusal.value)):
        [choice] = assign([Choice("dataset", Folder)], dict([shlex.split(setting)[0].split("=")]))
        yield choice.options.model_dump(exclude_defaults=True)


@pytest.mark.parametrize(
    ("scale", "codes"),
    [
        ("1 2 3 4 5", "-1"),
        *(("1 2 3 4 5", codes) for codes in ("-1 -2", "-1 -2 -3", "-2", "-5", "-10", "-100")),
        *(("1 2 3 4 5", codes) for codes in ("8 9", "7 8 9", "66 77 88 99")),
        ("0 1 2 3 4 5 6 7 8 9 10", "-1 -2"),
        ("5 6 7 8 9 10", "0"),
        ("7 8 9", "99 -1"),
        ("4 5", "-1 -2"),
        ("-1 0 1", "99"),
        ("0 1", "9"),
        ("-3 -2 -1 0 1 2 3", "-9 9"),
        ("0 1 2 3", "-1"),
        ("1 2 3 4 5 6 7", "9"),
        ("1 2 4 5", "98 99 -8 -9"),
        ("3.125 3.875 4.5", "0"),
        ("0 0.25 0.5 1", "-1.0"),
        ("-2 -1 0 1 2", "-999"),
    ],
)
def test_a_code_for_not_rated_is_named_and_both_ways_out_work(read, scale, codes):
    cells = f"{scale} {codes}"
    with pytest.raises(InputError, match=f"{codes.split()[0]} in 1 cells") as refusal:
        scores(read, cells)
    leave_out, keep = offered(refusal)
    assert scores(read, cells, **leave_out) == [*map(float, scale.split())]
    assert scores(read, cells, **keep) == [*map(float, cells.split())]


@pytest.mark.parametrize(
    "cells",
    [
        *("-1 0 1", "-1 1", "-3 -2 -1 0 1 2 3", "-3 -2 -1 1 2 3", "-3 -2 -1 0 1 2", "-3 -2 -1"),
        *("-100 -50 0 50 100", "-37 -2 0 5 120", "-3 -2.7 -2.6 -2.5", "6.6 6.7 6.8 7", "0 100"),
        *("0 1 2 3", "6 7 8 9", "1 2 3 4 5 6 7 8 9", "95 96 97 98 99", "0 3 9 120 45000"),
    ],
)
def test_the_ends_of_a_scale_are_no_codes(read, cells):
    assert scores(read, cells) == [*map(float, cells.split())]


@pytest.mark.parametrize("listed", [-1, "-1,"])
def test_listing_one_code_hides_no_other(read, listed):
    with pytest.raises(InputError, match="scale: 99 in 1 cells") as refusal:
        scores(read, "1 2 3 4 5 -1 99", unanswered=listed)
    assert scores(read, "1 2 3 4 5 -1 99", **next(offered(refusal))) == [1, 2, 3, 4, 5]


def test_each_attribute_has_its_own_scale(read):
    scales = {"size": [10, 40, 70, 97], "beauty": [1, 2, 3, 4, 5], "Beauty": [99]}
    rows = [f"{i},{name},{n}" for name, scale in scales.items() for i, n in enumerate(scale)]
    content = "\n".join(["image,attribute,rating", *rows])
    with pytest.raises(InputError, match="'beauty': 99 in 1 cells"):
        read(content, FILES)
    assert read(content, FILES, unanswered=99).votes["beauty"].scores[0] == [1]


def test_words_and_ranks_may_stand_for_no_answer_too(read):
    assert scores(read, "0 1 n", unanswered="n") == [0, 1]
    with pytest.raises(InputError, match="-1 in 1 cells"):
        scores(read, "1 2 n -1", unanswered="n")
    listed = '{"images": ["4.png", "5.png", "6.png"], "ranks": [2, -1, 1]}'
    for content in (listed, "list,image,rank\n1,4,2\n1,5,-1\n1,6,1"):
        with pytest.raises(InputError, match="-1 in 1 cells"):
            read(content, FILES)
        assert read(content, FILES, unanswered=-1).votes["preference"].rankings == [(6, 4)]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp932", "写真、ソ表"),
        ("cp932", "美しさ"),
        ("gbk", "美观"),
        ("cp949", "사진"),
        ("cp1251", "фото"),
        ("cp1250", "piękno"),
    ],
)
@pytest.mark.parametrize("rows", ["{0}.png,b.png,x", "b.png,c.png,{0}"], ids=["name", "attribute"])
def test_another_encoding_is_named_as_the_cause_and_can_be_given(read, encoding, word, rows):
    text, files = f"winner,loser,attribute\n{rows.format(word)}", [f"{word}.png", "b.png", "c.png"]
    with pytest.raises(InputError, match=r'encoding.*"CSV UTF-8"'):
        read(text.encode(encoding), files)
    assert read(text.encode(encoding), files, encoding=encoding).votes == read(text, files).votes


def test_chinese_that_passes_for_utf_8_is_named_too(read):
    with pytest.raises(InputError, match="encoding is the cause"):
        read("winner,loser\n图片.png,b.png".encode("gbk"), ["图片.png", "b.png"])


@pytest.mark.parametrize(("encoding", "word"), [("gbk", "图片"), ("cp949", "친화")])
def test_a_given_encoding_overrules_valid_utf_8(read, encoding, word):
    content = f"winner,loser,attribute\na.png,b.png,{word}".encode(encoding)
    assert [*read(content, encoding=encoding).votes] == [word]
