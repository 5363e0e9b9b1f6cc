import json
from itertools import combinations

import pytest
import torch
from PIL import Image

from garbench import InputError, Location
from garbench.planning.plan import make_plan
from garbench.planning.spec import Spec
from garbench_builtin.datasets.folder import Folder

NAMES = [f"{shade:02}.png" for shade in range(12)]
BRIGHTER_WINS = "winner,loser\n" + "\n".join(f"{b},{a}" for a, b in combinations(NAMES, 2))


@pytest.fixture
def folder(tmp_path):
    """The dataset of twelve ever brighter images and a sheet's content."""
    (photos := tmp_path / "photos").mkdir()
    for shade, name in enumerate(NAMES):
        Image.new("L", (8, 8), 20 * shade).save(photos / name)

    def folder(content, **options):
        sheet = None if content is None else tmp_path / "votes.csv"
        if sheet:
            sheet.write_text(content)
        location = Location(folder=photos, comparisons=sheet, cache=tmp_path / "cache")
        return Folder(Folder.Options(**options), location)

    return folder


def test_the_lists_index_the_preferred_image_first(folder):
    corpus = folder(BRIGHTER_WINS, size=16, channels=1).load()
    shades = corpus.images[corpus.attributes["preference"].comparisons.items][..., 0, 8, 8]
    assert corpus.shape == (1, 16, 16)
    assert len(shades) == 66
    assert (shades[:, 0] > shades[:, 1]).all()


def test_another_form_of_the_same_data_gives_the_same_corpus(folder):
    one = folder("winner,loser\n03.png,01.png").load()
    other = folder('{"image_0": "photos/01.png", "image_1": "03", "label_0": 0}').load()
    for corpus in (one, other):
        assert corpus.attributes["preference"].comparisons.items.tolist() == [[3, 1]]
    assert one.facts == other.facts
    assert torch.equal(one.images, other.images)


@pytest.mark.parametrize(
    "content",
    [
        BRIGHTER_WINS,
        "ranking\n" + " > ".join(reversed(NAMES)),
        "image,score\n" + "\n".join(f"{name},{shade}" for shade, name in enumerate(NAMES)),
    ],
    ids=["pairs", "ranking", "scores"],
)
def test_the_description_shows_the_most_preferred(folder, content):
    description = folder(content).describe()
    assert json.loads(json.dumps(description.facts))["top"] == NAMES[:1:-1]
    assert description.gallery["most preferred"][0, 0, 16, 16] == 220
    assert description.gallery["least preferred"][0, 0, 16, 16] == 0
    assert folder(content).describe("not-preference").facts["top"] == NAMES[:10]


def test_the_description_is_of_one_attribute(folder):
    dataset = folder("attr,winner,loser\nwarm,01,02\nsoft,03,04\nsoft,04,05")
    assert dataset.attributes() == ["warm", "soft"]
    assert dataset.describe().facts["top"] == ["01.png", "02.png"]
    assert dataset.describe("soft").facts["comparisons"] == 2
    with pytest.raises(InputError, match="no attribute 'cold'"):
        dataset.describe("cold")


def test_scores_are_averaged_and_choose_their_preference_source(folder):
    dataset = folder("image,score\n00,1\n01,5\n00,2\n02,")
    scores = dataset.load().attributes["preference"].scores
    assert scores[:2].tolist() == [1.5, 5]
    assert scores[2:].isnan().all()
    assert dataset.defaults("quick").preferences == "scores"
    assert folder(BRIGHTER_WINS).defaults("quick").preferences is None


def test_irregular_rows_are_reported_once(folder, caplog):
    dataset = folder("left,right,choice\n00,01,left\n00,01,right\n00,01,tie\n02,02,left")
    dataset.load()
    dataset.load()
    (message,) = caplog.messages
    assert "rankers alone), self-comparisons: 1 (left out), contradictions: 1" in message


def test_ignored_columns_are_reported(folder, caplog):
    folder("who,winner,loser,note\nann,03,04,sharp").load()
    (message,) = caplog.messages
    assert message.endswith("votes.csv, ignored columns: 'who', 'note'.")


def test_a_folder_needs_a_sheet_or_a_reward(folder, cli, tmp_path):
    assert folder(None).describe().facts == {"images": 12}
    assert folder(None).load().attributes == {}
    assert "--comparisons FILE" in cli("run", "--dataset", tmp_path, "--workspace", tmp_path).err


@pytest.mark.parametrize(("usual", "other"), [("left", "right"), ("right", "left")])
def test_one_side_that_nearly_always_wins_is_reported(folder, caplog, usual, other):
    def sheet(every):
        pairs = list(combinations(NAMES, 2))[:60]
        rows = (f"{a},{b},{usual if i % every else other}" for i, (a, b) in enumerate(pairs))
        return "\n".join(["left,right,choice", *rows])

    folder(sheet(2)).describe()
    folder("left,right,left_votes,right_votes\n00,01,900,3\n01,02,800,5").describe()
    assert not caplog.messages
    folder(sheet(20)).describe()
    folder(sheet(20)).load()
    assert caplog.text.count(f"the {usual} image won 95% of the votes") == 2


def test_unconnected_groups_are_reported(folder, caplog):
    islands = "left,right,choice\n00,01,left\n01,02,right\n03,04,left\n05,06,left"
    folder(islands).describe()
    assert "form 3 unconnected groups" in caplog.text
    caplog.clear()
    folder(islands + "\n02,03,tie\n06,04,left").describe()
    assert not caplog.messages


@pytest.mark.parametrize(
    ("votes", "spec", "judge", "width"),
    [
        (400, {}, "resnet18-probe", 8),
        (400, {"set": {"judge.pretrained": False}}, "resnet18-probe", 8),
        (401, {}, "resnet18", 24),
        (100, {"set": {"dataset.size": 128}}, "resnet18", 24),
    ],
)
def test_few_votes_get_cheap_rankers(folder, votes, spec, judge, width):
    where = folder(f"winner,loser,count\n03.png,01.png,{votes}").location
    spec = Spec.parse(dataset=str(where.folder), comparisons=where.comparisons, **spec)
    plan = make_plan(spec, where.cache, where.cache)
    assert (plan.judge.name, plan.proxy.options.width) == (judge, width)
