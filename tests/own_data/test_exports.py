"""What labelling tools write. In each file, a beats b and café beats a."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from garbench import InputError

WON = [(0, 1), (2, 0)]
URL = "https://images.example.invalid"
NUMBERED = [f"{number}.png" for number in range(200)]


def studio_task(left, right, *selected, name="pw"):
    votes = [[{"value": {"selected": s}, "from_name": name}] if s else [] for s in selected]
    annotations = [{"completed_by": 7, "result": v, "was_cancelled": not v} for v in votes]
    data = {"image1": f"/data/upload/3/0badf00d-{left}", "image2": f"/data/upload/3/{right}"}
    return {"id": 1, "data": data, "annotations": annotations, "predictions": []}


def parquet(**columns):
    pd.DataFrame(columns).to_parquet(file := io.BytesIO())
    return file.getvalue()


EXPORTS = {
    "MTurk": (
        "HITId,WorkerId,AssignmentStatus,Input.image_url1,Input.image_url2,Answer.best,"
        f"Answer.comment,Approve,Reject\nH,W1,Approved,{URL}/a.png,{URL}/b.png,left\n"
        f"H,W2,Rejected,{URL}/a.png,{URL}/b.png,right\n"
        f"H,W3,Submitted,{URL}/a.png?x=1,{URL}/caf%C3%A9.jpg,Image 2"
    ),
    "Toloka": (
        "INPUT:image_left\tINPUT:image_right\tOUTPUT:result\tGOLDEN:result\tASSIGNMENT:status\n"
        "b.png\ta.png\tLEFT\tLEFT\tAPPROVED\na.png\tb.png\tLEFT\t\tAPPROVED\n"
        "b.png\ta.png\tLEFT\t\tREJECTED\n"
        "a.png\tcafé.jpg\tRIGHT\t\tSUBMITTED"
    ),
    "Label Studio": json.dumps(
        [
            studio_task("a.png", "b.png", "left", None),
            studio_task("a.png", "b.png"),
            studio_task("a.png", "café.jpg", "right"),
        ],
        indent=2,
    ),
    "Label Studio, flat": (
        'annotation_id,lead_time,left,right,mine\n1,2,a.png,b.png,"[{""selected"": ""left""}]"\n'
        '2,2,a.png,/data/local-files/?d=photos/café.jpg,"[{""selected"": ""right""}]"'
    ),
    "jsPsych": (
        "response,trial_type,trial_index,left,right\nleft,welcome,0,,\nnull,pause,1,null,null\n"
        "left,vote,2,a.png,b.png\nright,vote,3,a.png,café.jpg"
    ),
    "Pick-a-Pic": parquet(
        image_0_uid=["a", "b", "a"],
        image_1_uid=["b", "a", "café"],
        image_0_url=[f"{URL}/{n}" for n in "xyz"],
        image_1_url=[f"{URL}/{n}" for n in "uvw"],
        jpg_0=[b"\xff\xd8"] * 3,
        label_0=[1.0, 1.0, 0.0],
        has_label=[True, False, True],
    ),
    "ImageReward": (
        '[{"generations": ["b.png", "a.png"], "ranking": [4, 2]},'
        '{"generations": ["a.png", "café.jpg"], "ranking": [2, 1]}]'
    ),
    "HPD": (
        '{"file_path": ["train/a.png", "train/b.png"], "human_preference": [1, 0]}\n'
        '{"file_path": ["train/a.png", "train/café.jpg"], "human_preference": [0, 1]}'
    ),
    "HPD, ranked": parquet(
        prompt=["x", "y"],
        image_path=[["b.png", "a.png"], ["café.jpg", "a.png"]],
        rank=[[2, 1], [0, 1]],
    ),
    "pwcmp": "observer,condition_A,condition_B,is_A_selected\nO,a.png,b.png,1\nO,a.png,café,0",
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_tool_is_known_by_its_columns(read, tool):
    sheet = read(EXPORTS[tool])
    assert (sheet.tool, sheet.votes["preference"].rankings) == (tool.partition(",")[0], WON)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("x,y,z\na.png,b.png,left\na.png,café,right", {"left": "x", "right": "y", "choice": "z"}),
        ("good,bad,label\na,b,1\ncafé,a,0", {"winner": "good", "loser": "bad"}),
        ("left,right,vote,label\na,b,left,0\na,café,right,0", {"choice": "vote"}),
        ("left,right,response\na,b,f\na,café,J", {"first_wins": "F"}),
        ("left,right,choice\na,b,oui\na,café,non\na,b,bof", {"first_wins": "oui", "tie": "bof"}),
        ("winner,loser,day\na,b,1\nb,a,2\ncafé,a,3", {"where": ["day=1|3"]}),
        ("winner,loser,Day\na,b,mon\nb,a,Tue\ncafé,a,", {"where": ["day != tue"]}),
        ("winner,loser,weight\na,b,3\ncafé,a,2", {"ignore": ["weight"]}),
        ("images,ranks\n\"['b' 'a']\",[2 1]\n\"['a' 'café']\",[3 1]", {}),
        (
            '{"img": ["b", "a"], "ranking": [2, 1]}\n{"img": ["café", "a"], "ranking": [1, 2]}',
            {"rank": "ranking"},
        ),
        (
            '{"pair": {"x": "a", "y": "b"}}\n{"pair": {"x": "café", "y": "a"}}',
            {"winner": "pair.x", "loser": "pair.y"},
        ),
        ("Input.a,Input.b,Answer.x,Answer.my_comments\na,b,left,hm\na,café,right,", {}),
        ("left,right,choice,rejected\na,b,left,b\na,café,right,a", {}),
        ("winner,loser,block,marital_status\na,b,1,single\ncafé,a,2,married", {}),
    ],
)
def test_other_sheets_are_mapped_and_filtered(read, content, options):
    assert read(content, **options).votes["preference"].rankings == WON


def test_two_counts_are_so_many_votes(read):
    sheet = read("image1,image2,votes_image1,votes_image2,ties\na,b,2,1,1\na,café,0,0,0")
    votes = sheet.votes["preference"]
    assert (votes.rankings, votes.ties, votes.unanswered) == ([(0, 1), (0, 1), (1, 0)], [(0, 1)], 1)


def test_equal_ranks_in_a_list_are_ties(read):
    votes = read('{"images": ["b", "a", "café"], "rank": [2, 1, 2]}').votes["preference"]
    assert (votes.rankings, votes.ties) == ([(0, 1), (0, 2)], [(1, 2)])


def test_control_tasks_are_counted_apart(read):
    named = {"left": "INPUT:image_left", "right": "INPUT:image_right", "choice": "OUTPUT:result"}
    for options in ({}, named):
        left_out = read(EXPORTS["Toloka"], **options).left_out
        assert left_out == {"filtered": 0, "rejected": 1, "control_tasks": 1}
    kept = read(EXPORTS["Toloka"], ignore=["GOLDEN:result"])
    assert kept.votes["preference"].rankings == [(1, 0), *WON]


def test_a_refusal_lists_the_columns_and_gives_none_a_part(read):
    with pytest.raises(InputError, match="are 'left_image', 'right_image', 'verdict'") as refusal:
        read("Run 3\nleft_image,right_image,verdict\na.png,b.png,left\na.png,café.jpg,right")
    assert set(re.findall(r"dataset\.\w+=(\S+)", str(refusal.value))) == {"COLUMN"}


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("excluded", "false", "true"),
        ("_golden", "false", "true"),
        ("is_valid", "1", "0"),
        ("attention_check_passed", "yes", "no"),
        ("Reject", "", "too fast"),
        ("rejection_reason", "", "too fast"),
        ("RejectionTime", "", "Mon Mar 02 10:15:00 PST 2026"),
        ("is_rejected", "f", "t"),
        ("review", "fine", "REJECTED"),
        ("Status", "angenommen", "abgelehnt"),
    ],
)
def test_a_column_that_may_mark_rejected_work_is_named(read, name, good, bad):
    content = f"winner,loser,{name}\na,b,{good}\nb,a,{bad}\ncafé,a,{good}"
    with pytest.raises(InputError, match=f"'{name}' may mark rejected work.*where={name}=VALUE"):
        read(content)
    assert read(content, where=[f"{name}={good}"]).votes["preference"].rankings == WON
    assert len(read(content, ignore=[name]).votes["preference"].rankings) == 3


def test_leaving_out_one_status_does_not_bring_rejected_work_back(read):
    content = "winner,loser,status\na,b,ok\nb,a,rejected\nb,a,pending\ncafé,a,ok"
    assert read(content, where=["status!=pending"]).votes["preference"].rankings == WON
    assert read(content, where=["status=rejected"]).votes["preference"].rankings == [(1, 0)]


@pytest.mark.parametrize(
    ("name", "cells"),
    [("comment", ["spam", *[""] * 7]), ("question", range(8)), ("question_no", [1, 1, 2, 2] * 2)],
)
def test_a_remark_or_a_counter_stops_nothing(read, name, cells):
    rows = [f"{pair},{cell}" for pair, cell in zip(["a,b", "café,a"] * 4, cells, strict=True)]
    assert read("\n".join([f"winner,loser,{name}", *rows])).votes["preference"].rankings == WON * 4


def answers(seed, relation, images=40, count=400):
    """Votes on two questions, whose true scores have this correlation."""
    rng = np.random.default_rng(seed)
    one, other = rng.normal(size=(2, images))
    scores = np.stack([one, relation * one + (1 - relation**2) ** 0.5 * other])
    (left, right), kind = rng.integers(images, size=(2, count)), rng.integers(2, size=count)
    won = scores[kind, left] - scores[kind, right] > 0.3 * rng.logistic(size=count)
    winner, loser = np.where(won, left, right), np.where(won, right, left)
    return pd.DataFrame({"winner": winner, "loser": loser, "kind": kind}), scores


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("relation", [-1, 0])
def test_questions_with_different_answers_are_never_pooled(read, relation, seed):
    votes, scores = answers(seed, relation)
    rated = pd.DataFrame({"image": [*range(40)] * 2, "score": scores.flatten()})
    for sheet in (votes, rated.assign(category=[0] * 40 + [1] * 40)):
        name = sheet.columns[-1]
        with pytest.raises(InputError, match=f"'{name}' seems to split.*attribute={name}"):
            read(sheet.to_csv(index=False), NUMBERED)
        assert set(read(sheet.to_csv(index=False), NUMBERED, attribute=name).votes) == {"0", "1"}


@pytest.mark.parametrize("seed", range(10))
def test_columns_that_split_nothing_are_passed_over(read, seed):
    votes, scores = answers(seed, 1)
    sheet = votes.assign(
        category=votes.pop("kind"),
        winner_model=votes["winner"] % 2,
        lowest=votes.min(axis=1),
        sure=abs(scores[0, votes["winner"]] - scores[0, votes["loser"]]) > 1,
        day=votes.index // 20,
    )
    assert list(read(sheet.to_csv(index=False), NUMBERED).votes) == ["preference"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("winner,loser,question\na,b,Warm?\nb,a,Cold?", {}, "'question' seems to split"),
        ("winner,loser,question\na,b,Warm?\na,café,Warm?\nb,d e,Cold?", {}, "seems to split"),
        (
            json.dumps([studio_task("a.png", "b.png", "left", name=n) for n in ("hot", "cold")]),
            {},
            "'annotations.result.from_name' seems to split",
        ),
        ("Input.a,Input.b,Answer.x,Answer.y\na,b,left,right", {}, "'Answer.x' and 'Answer.y'"),
        (
            "Input.a,Input.b,Answer.x,Answer.y\n" + "a,b,left,\n" * 120 + "a,b,,left",
            {},
            "'Answer.x' and 'Answer.y' mean the same",
        ),
        ("winner,loser,excluded\na,b,true", {}, "'excluded' may mark rejected work"),
        ('{"images": ["a", "b"], "ranking": [2, 1]}', {}, "may hold each image's rank"),
        ('{"images": ["a", "b"], "rank": [1]}', {}, "2 images beside 1 values"),
        ("winner,loser\na,b", {"winner": "wnner"}, "no column is called 'wnner'"),
        ("winner,loser\na,b", {"where": ["day=1"]}, "has no column 'day'"),
        ("winner,loser,day\na,b,1", {"where": ["day=2"]}, "is never '2'. It holds '1'"),
        ("winner,loser,status\na,b,Rejected", {}, "all are filtered out or rejected"),
        (b"PAR1 cut short", {}, "Parquet magic bytes not found"),
    ],
)
def test_what_an_export_leaves_open_is_refused(read, content, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content, **options)
