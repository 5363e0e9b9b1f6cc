"""The server of `garbench collect`, without a browser. Every vote here is scripted."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from garbench import InputError
from garbench.collecting.ballot_box import BallotBox
from garbench.collecting.blind_test import BlindTest
from garbench.collecting.contest import FolderContest
from garbench.collecting.web import make_app
from garbench.reporting.boards.people import Verdict
from garbench.storage.results import Tally
from garbench.storage.workspace import Workspace

OWN = {"Origin": "http://localhost"}


def step(box, action, ballot="", voter="tester", headers=OWN):
    body = {"voter": voter, "action": action, "ballot": ballot}
    return make_app(box).test_client().post("/step", json=body, headers=headers)


def rows(box):
    with box.file.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def box(photos, tmp_path):
    return BallotBox(FolderContest(photos), tmp_path / "votes.csv", "Which is brighter?")


def test_a_ballot_counts_once_even_after_a_restart_and_can_be_undone(box, photos):
    ballot = step(box, "start").json["ballot"]
    step(box, "left", ballot)
    again = BallotBox(FolderContest(photos), box.file, None)
    assert (step(again, "left", ballot).json["count"], again.question) == (1, box.question)
    [row] = rows(box)
    assert ([row["left"], row["right"]], row["question"]) == (box.pair(ballot), box.question)
    assert step(box, "undo", ballot).json == {
        "ballot": ballot,
        "count": 0,
        "question": box.question,
    }
    assert rows(box) == []


def test_servers_that_share_a_file_lose_no_vote(box, photos):
    boxes = [box, BallotBox(FolderContest(photos), box.file, box.question)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: boxes[n % 2].cast(box.next("x")[0], "tie", "x"), range(60)))
    assert len({row["ballot"] for row in rows(box)}) == 60


def test_sides_are_random_even_for_one_pair(box):
    start = box.next("x")[0][:-8]
    lefts = [box.pair(f"{start}{n:08x}")[0] for n in range(200)]
    assert len(set(lefts)) == 2
    assert 60 < lefts.count(lefts[0]) < 140


def test_it_takes_votes_only_from_its_own_page_and_serves_only_its_images(box):
    ballot, client = box.next("x")[0], make_app(box).test_client()
    for headers in ({}, {"Origin": "http://other.invalid"}, {"Origin": "http://localhost:81"}):
        assert step(box, "left", ballot, headers=headers).status_code == 403
    rebound = {"Origin": "http://other.invalid", "Host": "other.invalid"}
    assert step(box, "left", ballot, headers=rebound).status_code == 400
    assert step(box, "left", "b" * 33).status_code == 409
    assert step(box, "middle", ballot).status_code == 400
    assert step(box, "left", ballot, voter=" ").status_code == 400
    assert rows(box) == []
    for path in ("/50.png", "/image/50.png/left", "/../web.py", "/%2e%2e/web.py"):
        assert client.get(path).status_code in (404, 409)


def test_a_ballot_for_other_images_is_not_counted(box, photos):
    ballot = box.next("x")[0]
    (photos / "50.png").unlink()
    assert step(BallotBox(FolderContest(photos), box.file, None), "left", ballot).status_code == 409


def test_names_stay_text_and_are_read_back(cli, tmp_path):
    (folder := tmp_path / "odd").mkdir()
    for name in ("=1+1.png", '# "x", y.png'):
        Image.new("L", (4, 4)).save(folder / name)
    for _ in range(2):
        box = BallotBox(FolderContest(folder), tmp_path / "votes.csv", "=WARM()?")
        assert box.question == "=WARM()?"
        box.cast(box.next("")[0], "left", '@me,\n"too"')
    assert box.next('@me, "too"')[1] == 2
    assert not any(cell[0] in "=@" for row in rows(box) for cell in row.values())
    check = "data", "check", folder, "--comparisons", box.file, "--format", "json"
    assert json.loads(cli(*check, "--workspace", tmp_path / "w").out)["comparisons"] == 2


def test_another_file_or_question_is_refused_and_left_alone(box, photos):
    box.cast(box.next("x")[0], "left", "x")
    with pytest.raises(InputError, match="holds answers to 'Which is brighter"):
        BallotBox(box.contest, box.file, "Which is darker?")
    box.file.write_text("winner,loser\n")
    with pytest.raises(InputError, match="is not as `garbench collect` writes it"):
        BallotBox(box.contest, box.file, None)
    assert box.file.read_text() == "winner,loser\n"


def test_a_blind_test_hides_its_sources_and_reaches_the_board(cli, workspace):
    test = BlindTest(Workspace.open(workspace), ["garnet", "fbgan"], None, None)
    box, garnet = BallotBox(test, test.file, None), next(iter(test.images))
    client, looks, against_real = make_app(box).test_client(), set(), []
    for _ in range(60):
        ballot = (reply := step(box, "start")).json["ballot"]
        assert not any(word in reply.text for word in (*test.images, "garnet", "fbgan"))
        for side in ("left", "right"):
            sent = client.get(f"/image/{ballot}/{side}")
            image = Image.open(io.BytesIO(sent.data))
            looks.add((str(sent.headers), image.size, image.mode, str(image.info)))
        sources = [name.partition("/")[0] for name in box.pair(ballot)]
        step(box, "right" if sources[1] == garnet else "left", ballot)
        if set(sources) == {garnet, "real"}:
            against_real.append(rows(box)[-1])
    assert len(looks) == 1
    cli("run", "--preset", "smoke", "--workspace", workspace)  # which must not wipe the votes
    (copy := workspace / "copy.csv").write_bytes(box.file.read_bytes())  # nor a copy double them
    again = BlindTest(Workspace.open(workspace), ["garnet", "fbgan"], None, copy)
    step(BallotBox(again, copy, None), "start")
    board = "leaderboard", "--workspace", workspace
    real, rival = cli(*board, "--format", "json").rows["garnet"]["people"]
    agreed = sum(row["judge"] == row["choice"] for row in against_real) / len(against_real)
    assert (real["against"], real["win_rate"], real["votes"]) == ("real", 1, len(against_real))
    assert (real["judge_agreed"], rival["against"], rival["win_rate"]) == (agreed, "fbgan", 1)
    assert "People's win rate, garnet against real: 1.00 (0." in cli(*board).out


def test_the_interval_is_wilsons():
    from scipy.stats import binomtest

    found = Verdict.of(
        "real", "open", [Tally(against="real", attr="open", won=30, lost=12, tied=4)]
    )
    assert (found.low, found.high) == pytest.approx(
        binomtest(32, 46).proportion_ci(method="wilson"), abs=1e-4
    )
