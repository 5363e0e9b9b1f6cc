"""The server of `garbench collect`, without a browser. Every vote here is scripted."""

import csv
import io
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from PIL import Image
from werkzeug.serving import BaseWSGIServer

from garbench import InputError, Shape, find_images, read_images
from garbench.collecting.ballot_box import BallotBox
from garbench.collecting.blind_test import BlindTest
from garbench.collecting.contest import FolderContest
from garbench.collecting.web import make_app
from garbench.core.digest import digest
from garbench.reporting.boards.people import Verdict
from garbench.storage import record
from garbench.storage.results import Tally
from garbench.storage.tallies import follow
from garbench.storage.workspace import Workspace

OWN = {"Origin": "http://localhost"}
HEADER = "left,right,choice,annotator,question,ballot,time"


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


def test_sides_are_random_even_for_a_pair_that_someone_else_had(box):
    box.cast(ballot := box.next("x")[0], "left", "x")
    pair, drawn = box.pair(ballot), [box.pair(box.next("y")[0]) for _ in range(400)]
    assert min(drawn.count(pair), drawn.count(pair[::-1])) > 5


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


def test_a_ballot_for_an_image_that_was_replaced_is_not_counted(box, photos):
    ballot = box.next("x")[0]
    Image.new("L", (16, 16), 7).save(photos / box.pair(ballot)[0])
    assert "not counted" in step(box, "left", ballot).json["error"]
    assert rows(box) == []


def test_a_file_follows_its_folder_when_it_moves_and_refuses_any_other(box, photos):
    other = shutil.copytree(photos, photos.with_name("other"))
    for path in other.iterdir():
        Image.open(path).rotate(90).point(lambda shade: 255 - shade).save(path)
    rival = BallotBox(FolderContest(other), box.file, box.question)  # while the file is empty
    box.cast(box.next("x")[0], "left", "x")
    with pytest.raises(InputError, match="holds votes on another"):
        rival.cast(rival.next("x")[0], "left", "x")
    with pytest.raises(InputError, match="holds votes on another"):
        BallotBox(FolderContest(other), box.file, None)
    for path in list(other.iterdir()):
        path.rename(path.with_stem(f"new-{path.stem}"))
    with pytest.raises(InputError, match="holds votes on other images"):
        BallotBox(FolderContest(other), box.file, None)
    moved = FolderContest(photos.rename(photos.with_name("moved")))
    assert BallotBox(moved, box.file, None).count("x") == 1


def test_a_released_file_goes_on_and_its_votes_can_be_undone(photos, tmp_path):
    ballot, file = "b" + "0" * 32, tmp_path / "votes.csv"
    file.write_text(f"{HEADER}\n50.png,52.png,left,tester,Warmer?,{ballot},2026-01-01\n")
    box = BallotBox(FolderContest(photos), file, None)
    reply = step(box, "left", step(box, "start").json["ballot"]).json
    assert (reply["count"], reply["question"]) == (2, "Warmer?")
    assert step(box, "undo", ballot).json["count"] == 1
    assert "nothing was undone" in step(box, "undo", ballot).json["error"]


def test_names_stay_text_and_are_read_back(cli, tmp_path):
    (folder := tmp_path / "odd").mkdir()
    for name in ("=1+1.png", '# "x", y.png'):
        Image.new("L", (4, 4)).save(folder / name)
    for _ in range(2):
        box = BallotBox(FolderContest(folder), tmp_path / "votes.csv", "=WARM()?")
        assert box.question == "=WARM()?"
        box.cast(box.next("")[0], "left", '@me,\n"too"')
    assert box.count('@me, "too"') == 2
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
    test = BlindTest(Workspace.open(workspace), ["garnet", "fbgan"], None)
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
    follow(Workspace.open(workspace), test.board.key, "small", copy)
    assert box.question == "Which shows the lower number?"
    board = "leaderboard", "--workspace", workspace
    real, rival = cli(*board, "--format", "json").rows["garnet"]["people"]
    agreed = sum(row["judge"] == row["choice"] for row in against_real) / len(against_real)
    assert (real["against"], real["win_rate"], real["votes"]) == ("real", 1, len(against_real))
    assert (real["judge_agreed"], rival["against"], rival["win_rate"]) == (agreed, "fbgan", 1)
    assert "People's win rate, garnet against real: 1.00 (0." in cli(*board).out


@pytest.fixture
def blind(workspace):
    return BlindTest(Workspace.open(workspace), ["garnet"], None)


@pytest.fixture
def people(cli, workspace):
    def people():
        ended = cli("leaderboard", "--workspace", workspace, "--format", "json")
        found = ended.rows["garnet"].get("people", [])
        return sorted((each["question"], each["win_rate"], each["votes"]) for each in found)

    return people


def vote_for(winner, box, count):
    for _ in range(count):
        ballot = box.next("x")[0]
        real_first = box.pair(ballot)[0].startswith("real")
        box.cast(ballot, "left" if real_first == (winner == "real") else "right", "x")


def test_a_board_keeps_questions_apart_and_holds_only_what_their_files_hold(
    cli, blind, people, workspace, tmp_path
):
    vote_for("garnet", BallotBox(blind, blind.file, "Lower?"), 4)
    vote_for("real", BallotBox(blind, other := tmp_path / "sharp.csv", "Sharper?"), 3)
    follow(Workspace.open(workspace), blind.board.key, "small", other)
    assert people() == [("Lower?", 1, 4), ("Sharper?", 0, 3)]
    header, _, *rest = blind.file.read_text().splitlines(keepends=True)
    blind.file.write_text(header + "".join(rest))
    assert people() == [("Lower?", 1, 3), ("Sharper?", 0, 3)]
    other.write_text("")
    assert people() == [("Lower?", 1, 3)]


@pytest.fixture
def collect(cli, monkeypatch):
    """The command, in which voting is one vote for the left image."""

    def serve_forever(server):
        client, body = server.app.test_client(), {"voter": "x", "action": "start"}
        ballot = client.post("/step", json=body, headers=OWN).json["ballot"]
        client.post("/step", json=body | {"action": "left", "ballot": ballot}, headers=OWN)
        raise KeyboardInterrupt

    monkeypatch.setattr(BaseWSGIServer, "serve_forever", serve_forever)
    return partial(cli, "collect", "--no-browser", "--port", 0)


def test_a_missing_file_keeps_the_counts_that_collect_ended_with(
    cli, collect, people, workspace, tmp_path
):
    again = partial(collect, "--runs", "garnet", "--workspace", workspace)
    out = tmp_path / "out.csv"
    assert again("--out", out).status == again().status == 0
    moved = out.rename(tmp_path / "moved.csv")
    shutil.rmtree(workspace / "votes")
    assert "out.csv is missing" in cli("leaderboard", "--workspace", workspace).err
    for ended in (again(), again("--out", out)):
        assert (ended.status, "the only count of its votes" in ended.err) == (2, True)
    assert people()[0][2] == 2
    assert again("--out", moved).status == 0
    assert "out.csv" not in cli("leaderboard", "--workspace", workspace).err
    assert people()[0][2] == 3


def test_copies_that_went_separate_ways_lose_no_vote_with_one_of_them(
    blind, people, workspace, tmp_path
):
    vote_for("garnet", box := BallotBox(blind, blind.file, "Lower?"), 1)
    copy = shutil.copy(blind.file, tmp_path / "copy.csv")
    follow(Workspace.open(workspace), blind.board.key, "small", copy)
    vote_for("garnet", box, 2)
    vote_for("real", BallotBox(blind, copy, None), 1)
    assert people() == [("Lower?", 0.75, 4)]
    blind.file.unlink()
    assert people() == [("Lower?", 0.75, 4)]


def test_a_bad_file_keeps_its_counts_and_stops_no_other(cli, blind, people, workspace, tmp_path):
    vote_for("real", BallotBox(blind, bad := tmp_path / "bad.csv", "Sharper?"), 2)
    follow(Workspace.open(workspace), blind.board.key, "small", bad)
    assert people() == [("Sharper?", 0, 2)]
    sound, good = bad.read_text(), BallotBox(blind, blind.file, "Lower?")
    edits = {
        "with commas": sound.replace(",", ";"),
        "the choice 'first'": re.sub(",(left|right),x,", ",first,x,", sound),
        "names 'photo/": sound.replace("real/", "photo/"),
    }
    for count, (cause, text) in enumerate(edits.items(), 1):
        bad.write_text(text)
        vote_for("garnet", good, 1)
        assert cause in cli("leaderboard", "--workspace", workspace).err
        assert people() == [("Lower?", 1, count), ("Sharper?", 0, 2)]
    typed = [f"{blind.rows[0][0]}/1, real/2,{c},x,Sharper?,,\n" for c in ("Left", "right ", " TIE")]
    bad.write_text(f"{HEADER}\n{''.join(typed)}")
    assert people()[1] == ("Sharper?", 0.5, 3)


def test_a_released_file_takes_a_folders_votes_only_when_it_is_named(collect, photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    released = f"{HEADER}\n50.png,52.png,left,tester,Warmer?,b{'0' * 32},2026-01-01\n"
    (file := photos.with_name("votes.csv")).write_text(released)
    ended = collect(photos)
    assert (ended.status, "give it as --out" in ended.err, file.read_text()) == (2, True, released)
    assert collect(photos, "--out", file).status == 0
    assert collect(photos).status == 0  # the new vote shows which images these are
    assert len(file.read_text().splitlines()) == 4


def test_people_see_float_images_as_a_run_does(tmp_path):
    for name, value in (("a.tif", -1), ("b.tif", -0.5), ("c.tif", 1)):
        Image.new("F", (4, 4), value).save(tmp_path / name)
    whole = read_images(find_images(tmp_path), Shape(3, 4, 4))
    (cut := tmp_path / "d.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-9])
    contest = FolderContest(tmp_path)
    assert [contest.image(name).tolist() for name in contest.names[:3]] == whole.tolist()
    assert whole[:, 0, 0, 0].tolist() == [0, 64, 255]
    with pytest.raises(InputError, match="Cannot read the image"):
        contest.image(cut.name)


def test_released_tallies_stay_apart_and_follow_their_file_once_it_is_known(
    blind, people, workspace, tmp_path
):
    place, key, outside = Workspace.open(workspace), blind.rows[0][0], tmp_path / "outside.csv"
    [result] = [e.result for e in record.entries(place).values() if e.result.key == key]
    result.people = [
        Tally(against="real", attr="small", source=source, first_ballot=f"b{won}", won=won)
        for source, won in (("", 5), (digest(str(outside)), 6), ("imported", 7))
    ]
    record.add(place, result)
    follow(place, blind.board.key, "small", outside)
    assert people() == [("", 1, 5), ("", 1, 6), ("", 1, 7)]
    blind.file.parent.mkdir()
    for file, question in ((blind.file, "Lower?"), (outside, "Sharper?")):
        file.write_text(f"{HEADER}\n{key}/1,real/2,right,x,{question},b{question},\n")
    assert people() == [("", 1, 7), ("Lower?", 0, 1), ("Sharper?", 0, 1)]


def test_two_seeds_of_one_method_never_meet(cli, workspace):
    again = "run", "--preset", "smoke", "--methods", "garnet", "--seeds", "0,1"
    assert cli(*again, "--workspace", workspace).status == 0
    results = [entry.result for entry in record.entries(Workspace.open(workspace)).values()]
    seeds = [result.key for result in results if result.method == "garnet"]
    test = BlindTest(Workspace.open(workspace), seeds, None)
    box = BallotBox(test, test.file, None)
    with test.file.open("a") as file:  # the first release did pair them
        file.write(f"{seeds[0]}/1,{seeds[1]}/2,left,y,{box.question},b0,\n")
    met = {frozenset(n.partition("/")[0] for n in box.pair(box.next("x")[0])) for _ in range(60)}
    assert met == {frozenset((seed, "real")) for seed in seeds}


def test_the_interval_is_wilsons():
    from scipy.stats import binomtest

    found = Verdict.of(
        "real", "open", [Tally(against="real", attr="open", won=30, lost=12, tied=4)]
    )
    assert (found.low, found.high) == pytest.approx(
        binomtest(32, 46).proportion_ci(method="wilson"), abs=1e-4
    )
