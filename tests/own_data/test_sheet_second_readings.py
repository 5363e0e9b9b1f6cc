"""Sheets whose meaning lies partly outside the columns of their shape. Image n is n.png."""

import re

import pytest

from garbench import InputError

FILES = [*(f"{n}.png" for n in range(20)), "image_2.png", "image_7.png", "b.png", "cat.png"]
IMAGE_2, IMAGE_7, B, CAT = range(20, 24)


@pytest.mark.parametrize(
    ("content", "ties", "unanswered"),
    [
        ("image_a,image_b,a_wins,tie\n4,5,0,1\n6,7,1,0", [(4, 5)], 0),
        ("image_0,image_1,label_0,is_tie\n4,5,0,true\n6,7,1,false", [(4, 5)], 0),
        ("a,b,a_wins,b_wins,draw\n4,5,0,0,1\n7,6,0,1,0", [(4, 5)], 0),
        ("left,right,choice,tie,both_bad\n4,5,left,0,1\n6,7,left,,", [(4, 5)], 0),
        ("image_0,image_1,label_0,has_label\n4,5,0,False\n6,7,1,True", [], 1),
        ("winner,loser,skipped\n4,5,yes\n6,7,", [], 1),
    ],
)
def test_a_flag_overrules_a_pair(read, content, ties, unanswered):
    votes = read(content, FILES).votes["preference"]
    assert (votes.rankings, votes.ties, votes.unanswered) == ([(6, 7)], ties, unanswered)


@pytest.mark.parametrize(
    ("content", "rankings"),
    [
        ("winner,loser,count\n4,5,0\n5,4,3\n6,7,1.0", [(5, 4)] * 3 + [(6, 7)]),
        ("left,right,choice,weight,word_count\n4,5,right,1.0,9", [(5, 4)]),
        ("user,group,image,rank\nann,1,4,1\nann,1,5,2\nann,2,6,1\nann,2,7,2", [(4, 5), (6, 7)]),
        ("list,day,image,rank\n1,mon,4,1\n1,mon,5,1\n1,mon,6,2", [(4, 6), (5, 6)]),
        ("candidates,ranking\n1 2 3,2 1 3\n10 11 12,11 10 12", [(2, 1, 3), (11, 10, 12)]),
        ("who,seconds,winner,loser\n7,9,2,1\n7,8,5,4", [(2, 1), (5, 4)]),
        ('winner,loser,note\n4,5,"sharp,\nand ""warm"""\n6,7', [(4, 5), (6, 7)]),
        (
            "image_1,image_2,choice\nimage_2.png,image_7.png,image_2\n5.png,image_7.png,image_7",
            [(IMAGE_2, IMAGE_7), (IMAGE_7, 5)],
        ),
        (
            "image_1,image_2,choice\nimage_2.png,image_7.png,image_2\n5.png,6.png,image_1",
            [(IMAGE_7, IMAGE_2), (5, 6)],
        ),
        ("image_a,image_b,choice\nb.png,5.png,b\n5.png,cat.png,cat", [(B, 5), (CAT, 5)]),
    ],
)
def test_what_the_sheet_settles_is_read(read, content, rankings):
    assert read(content, FILES).votes["preference"].rankings == rankings


def test_the_votes_behind_an_only_score_change_nothing(read):
    sheet = read("image,score,votes\n4,2.5,30\n5,4,12", FILES)
    assert sheet.votes["preference"].scores == {4: [2.5], 5: [4]}
    assert sheet.ignored_columns == ["votes"]
    sheet = read("image,rank,votes\n4,2,12\n5,1,30\n,,42", FILES)
    assert sheet.votes["preference"].scores == {4: [-2], 5: [-1]}


@pytest.mark.parametrize(
    ("content", "row", "message"),
    [
        ("a,b,a_wins,tie\n4,5,1,1", 2, "both a win and a tie"),
        ("rank_1,rank_2,tie\n4,5,1", 1, "which images are tied"),
        ("winner,loser,count\n4,5,1.000", 2, "not a number of votes"),
        ("winner,loser,count\n4,5,", 2, "not a number of votes"),
        ("winner,loser,count\n4,5,5000001", 2, "limit of 5,000,000"),
        ('{"candidates":["10.png","11.png","12.png"],"ranking":[2,1,3]}', 1, "positions"),
        ('{"candidates":["3.png","1.png","2.png"],"ranking":[2,1,3]}', 1, "positions"),
        ("shown,rank_1,rank_2\n10 11 12 13,4,1\n10 11 12 13,11,10", 2, "positions"),
        ("left,right,winner,loser\n10,11,1,0", 2, "positions"),
        ("ranking\n2 > 1 > 3\n3 > 1 > 2", 2, "positions"),
        ('winner,loser,note\n4,5,"12 inch\n6,7\n8,9,ok', 2, "Close its quote"),
        ('winner,loser,note\n4,5,"12 inch\n6,7\n8,9,"ok"\n5,6', 2, "Close its quote"),
        ('winner,loser,note\n4,5,"wide\n6,7\n8,9,12"\n5,6', 2, "Close its quote"),
        ('ranking,note\n4 > 5,"wide\n6 > 7\n8 > 9,12"', 2, "Close its quote"),
        ("image_1,image_2,choice\nimage_2.png,5.png,image_2", 2, "also the name"),
        ("a,b,choice\nb.png,5.png,b\n5.png,cat.png,cat\n5.png,6.png,a", 2, "also the name"),
        ("first,second,choice\nb,5,b\n6,7,left", 2, "also the name"),
        ("image_1,image_2,choice\n2.png,7.png,2\n5,cat,cat\n5,6,1", 2, "also the name"),
    ],
)
def test_what_it_leaves_open_is_refused(read, content, row, message):
    with pytest.raises(InputError, match=rf"votes\.csv, row {row}: .*{re.escape(message)}"):
        read(content, FILES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user,batch,image,rank\nann,1,4,1\nann,1,5,2\nann,2,6,1\nann,2,7,2", "'batch' differs"),
        ("user,,image,rank\nann,1,4,1\nann,1,5,2\nann,2,6,1", "the column 2 differs"),
        ("winner,loser,weight\n4,5,1\n5,4,-1", "'weight' holds '-1'"),
        ("winner,loser,winner_votes,loser_votes\n4,5,3,2", "each row counts once"),
        ("left,right,choice,num_votes\n4,5,left,7", "each row counts once"),
        ("ranking,count\n4 > 5,0", "each row counts once"),
        ("image,score,count\n4,1,1\n4,5,90\n5,4,2", "each row counts once"),
        ("left,right,vote,vote_2,vote_3\n4,5,left,right,right", "'vote_2' seems"),
        ("image,score,score_2\n4,1,5\n5,2,1", "'score_2' seems"),
        ("image,score,score_rater2\n4,1,5\n5,2,1", "'score_rater2' seems"),
        ("winner,loser,2nd loser\n4,5,6", "'2nd loser' seems"),
    ],
)
def test_a_column_that_may_change_the_votes_is_named(read, content, message):
    with pytest.raises(InputError, match=rf"votes\.csv, .*{re.escape(message)}.*dataset\.ignore="):
        read(content, FILES)
