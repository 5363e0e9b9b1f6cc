"""Each shape of sheet, about the images a.png, b.png, café.jpg and sub/d e.png: 0 to 3."""

import io
import re

import openpyxl
import pytest

from garbench import InputError

NUMBERED = [f"{number}.png" for number in range(10)]


@pytest.mark.parametrize(
    "content",
    [
        "winner,loser\na.png,b.png\ncafé.jpg,a.png",
        "Rejected Image,Chosen Image\nb.png,a.png\na.png,café.jpg",
        "left,right,choice\na.png,b.png,left\na.png,café.jpg,Right",
        "right,left,choice\nb.png,a.png,left\ncafé.jpg,a.png,R",
        "imageA,imageB,winner\nb.png,a.png,B\ncafé.jpg,a.png,a",
        "image_1,image_2,preferred\na.png,b.png,1\na.png,café.jpg,2",
        "img0,img1,vote\na.png,b.png,img0\na.png,café.jpg,img1",
        "left,right,choice\nb.png,a.png,a.png\na.png,café.jpg,CAFÉ",
        "caption,image_0,image_1,label_0\nx,a.png,b.png,1\ny,a.png,café.jpg,0.0",
        "image_0,image_1,label_1\na.png,b.png,0\na.png,café.jpg,1",
        "image_1,image_2,label_1\na.png,b.png,1\na.png,café.jpg,0",
        "image_1,image_0,label_0,label_1\nb.png,a.png,1,0\ncafé.jpg,a.png,0,1",
        "left,right,left_wins\na.png,b.png,TRUE\na.png,café.jpg,false",
        "rank_2,rank_1,rank_3\nb.png,a.png,\na.png,café.jpg,",
        "Ranking\n\nranking,note\na.png > b.png,x\n\"['café.jpg', 'a.png']\",y",
        "list,image,rank\n1,b.png,10\n2,café.jpg,1\n1,a.png,9\n2,a.png,2",
        '{"ranking": ["a.png", "b.png"]}\n{"Ranking": ["café.jpg", "a.png"]}',
        '[{"winner": "a.png", "loser": "b.png"},\n {"loser": "a.png", "winner": "café.jpg"}]',
    ],
)
def test_every_shape_says_that_a_beats_b_and_cafe_beats_a(read, content):
    assert read(content).votes["preference"].rankings == [(0, 1), (2, 0)]


@pytest.mark.parametrize(
    "content",
    [
        "left,right,choice\na.png,b.png,left\nb.png,café.jpg,Tie",
        "image_0;image_1;label_0\na.png;b.png;1,0\nb.png;café.jpg;0,5",
        '{"winner": "a", "loser": "b"}\n{"winner": "b", "loser": "café", "tie": true}',
    ],
)
def test_a_tie_is_no_win(read, content):
    votes = read(content).votes["preference"]
    assert (votes.rankings, votes.ties) == ([(0, 1)], [(1, 2)])


def test_a_ranking_with_a_tie_becomes_its_pairs(read):
    votes = read("ranking\na > b = café > d e").votes["preference"]
    assert sorted(votes.rankings) == [(0, 1), (0, 2), (0, 3), (1, 3), (2, 3)]
    assert votes.ties == [(1, 2)]


def test_one_ranking_of_everything_is_a_score_with_rank_one_best(read):
    assert read("image,rank\na,2\nb,1").votes["preference"].scores == {0: [-2], 1: [-1]}


def test_irregular_rows_are_counted(read):
    rows = ["a,b,left", "b,a,right", "a,b,right", "a,b,tie", "a,a.png,left", "a,b,", "café,b,left"]
    assert read("\n".join(["left,right,choice", *rows])).votes["preference"].counts == {
        "comparisons": 4,
        "scored": 0,
        "ties": 1,
        "repeats": 1,
        "contradictions": 1,
        "self_comparisons": 1,
        "unanswered": 1,
    }


def test_attributes_are_kept_apart_whatever_their_case(read):
    sheet = read("attribute,winner,loser\nvery open,a,b\nsoft,b,a\nVery  Open.,café,a")
    rankings = {attribute: votes.rankings for attribute, votes in sheet.votes.items()}
    assert rankings == {"very open": [(0, 1), (2, 0)], "soft": [(1, 0)]}


@pytest.mark.parametrize(
    ("choices", "options", "rankings", "ties"),
    [
        ("0 1 0.5", {"first_wins": 0}, [(0, 1), (2, 0)], 1),
        ("0 1 0.5", {"first_wins": 1}, [(1, 0), (0, 2)], 1),
        ("-1 1 0", {"first_wins": -1, "tie": 0}, [(0, 1), (2, 0)], 1),
        ("2 1 tie", {"first_wins": 1}, [(1, 0), (0, 2)], 1),
    ],
)
def test_an_option_settles_a_numeric_choice(read, choices, options, rankings, ties):
    content = "left,right,choice\na,b,{}\na,café,{}\nb,café,{}".format(*choices.split())
    with pytest.raises(InputError, match=r"row 2: .*--set dataset\.first_wins="):
        read(content)
    votes = read(content, **options).votes["preference"]
    assert (votes.rankings, len(votes.ties)) == (rankings, ties)


def test_numeric_choices_may_be_the_images_names(read):
    content = "left,right,choice\n7,1,1\n1,9,9\n7,0,7"
    assert read(content, NUMBERED).votes["preference"].rankings == [(1, 7), (9, 1), (7, 0)]
    with pytest.raises(InputError, match="'9' in 1, '7' in 1"):  # the option makes them codes
        read(content, NUMBERED, first_wins=1)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("image_0,image_1,label\na,b,1\na,b,0", {}, "row 2: each of these in 'label' is"),
        ("image_1,image_2,choice\na,b,1\na,b,0", {}, "dataset.first_wins"),
        ("image_1,image_2,choice\na,b,1", {}, "dataset.first_wins"),
        ("left,right,choice\na,b,true\na,b,false", {}, "dataset.first_wins"),
        ("left,right,choice\na,b,0\na,b,1\na,b,2", {"first_wins": 1}, "dataset.tie"),
        ("winner,loser\na,b", {"first_wins": 0}, "does not apply"),
        ("left,right,choice\na,b,left", {"first_wins": 0}, "no choice is one of"),
        ("left,right,choice\nb.png,a.png,a", {}, "row 2: the choice 'a' is also the name"),
        ("image_a,image_b,choice\nb,a,a", {}, "also the name of an image"),
        ("image_b,image_a,choice\na.png,b.png,left", {}, "first_wins=VALUES where 'image_a'"),
        ("left,right,choice\na,b,café.jpg", {}, "neither a side, a tie nor an image"),
        ("image_0,image_1,label_0\na,b,2", {}, "row 2: in column 'label_0', '2' is no share"),
        ("image_0,image_1,label_0,label_1\na,b,1,1", {}, "labels disagree"),
        ("left,right,choice,label\na,b,left,1", {}, "row 1: the columns 'choice' and 'label'"),
        ("chosen,rejected,label\na,b,0", {}, "may overrule the winner"),
        ("a,b,c,choice\na,b,café,a", {}, "more than two images"),
        ("a.png,b.png\nb.png,café.jpg", {}, "found no header"),
        ("first,second\na,b", {}, "found no header"),
        ("left,right,loser\na,b,left", {}, "found no header"),
        ("image,rank (5 = best)\na,5\nb,1", {}, "found no header"),
        ("batch,image,rank\n1,a,1\n1,b,2\n2,café,1", {}, "'batch' differs between two rows"),
        ("image,rank\na,1\nb,2\na,3", {}, "row 4: this seems to be a second ranking"),
        ("list,image,rank\n1,a,1\n#N/A,b,2", {}, "nothing says which list"),
        ("ranking\na > b > a", {}, "holds 'a.png' twice"),
        ("Title\n\nwinner,loser\na,b\n\na,bb.png", {}, "row 6: in column 'loser', 'bb.png' is not"),
        ("winner,loser\na,", {}, "name is missing"),
        ("image,score\na,3,5\nb,2", {}, "row 2: it has more cells than the header"),
        ('winner,loser,note\na,b,"oh\nb,a,x\nb,a,y', {}, "row 2: a quoted cell runs on"),
        ('{"winner": "a", "loser": "b"}\n{"winner"', {}, "Expecting ':' delimiter: line 2"),
        ('{"winner": "a", "loser": "b"}\n["b", "a"]', {}, "write objects"),
        ('{"winner": "a", "loser": "b", "winner": "b"}', {}, "a key is given twice"),
        ('winner,loser,attr\na,b,"red, shiny"', {}, "has a comma"),
        ("winner,loser,attr\na,b,not-open", {}, "begins with 'not-'"),
        ("left,right,choice\na,b,tie", {}, "prefers no image"),
        ("winner,loser\n", {}, "no rows below its header"),
        ("", {}, "is empty"),
        (b"PK\x03\x04 cut short", {}, "xlsx or Parquet: File is not a zip file"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(read, content, options, message):
    with pytest.raises(InputError, match=rf"votes\.csv.*{re.escape(message)}"):
        read(content, **options)


def test_a_workbook_with_two_sheets_of_preferences_needs_one_named(read):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["Notes"])
    for title, row in {"May": [7, 1.0], "2024": [1, 7]}.items():
        worksheet = workbook.create_sheet(title)
        worksheet.append(["winner", "loser"])
        worksheet.append(row)
    workbook.save(file)
    with pytest.raises(InputError, match=r"'May', '2024'.*dataset\.sheet"):
        read(file.getvalue(), NUMBERED)
    assert read(file.getvalue(), NUMBERED, sheet=2024).votes["preference"].rankings == [(1, 7)]


def test_too_many_rows_are_refused_before_any_is_parsed(read):
    with pytest.raises(InputError, match="limit of 5,000,000 rows"):
        read("not even a header\n" + "\n" * 5_000_001)
