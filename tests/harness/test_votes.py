"""--votes: each seed gets its own few comparisons, and nothing else."""

import pytest
import torch

import garbench
from boards import board_with, leaderboard, seeds
from garbench import Attribute, Corpus, Dataset, InputError, Lists
from garbench.planning.plan import make_plan
from garbench.planning.registry import installed
from garbench.planning.spec import Spec
from garbench.protocol.preparation import TaskPreparation
from garbench.runs.results_file import read_export
from garbench.runs.runner import Runner
from garbench.storage.workspace import Workspace

TASK = {"preset": "smoke", "votes": 20, "judge": "cnn", "steps": 3, "samples": 20}


class Blocks(Dataset):
    """Brighter is preferred. With `kept`, every vote but those is reversed."""

    name = "blocks"
    version = 1

    class Options(garbench.Options):
        kept: tuple[tuple[int, int], ...] | None = None

    def attributes(self):
        return ["bright"]

    def load(self):
        rng = torch.Generator().manual_seed(0)
        images = torch.randint(256, (200, 1, 2, 2), generator=rng, dtype=torch.uint8)
        images = images[images.float().mean((1, 2, 3)).argsort(descending=True)]
        pairs = torch.randperm(200, generator=rng).view(-1, 4).sort().values
        pairs = pairs[:, torch.combinations(torch.arange(4))].flatten(0, 1).tolist()
        if (kept := self.options.kept) is not None:
            pairs = [pair if tuple(pair) in kept else pair[::-1] for pair in pairs]
        known = Attribute(comparisons=Lists.of(pairs), ties=torch.tensor([[0, 1], [2, 3]]))
        large = images.repeat_interleave(8, 2).repeat_interleave(8, 3)
        return Corpus(images=large, attributes={"bright": known}, distinct=True)


def run(folder, methods, **settings):
    where = {"workspace": folder, "quiet": True, "metrics": "win_rate", "dataset": Blocks}
    return garbench.run(methods, **TASK | where | settings)


def votes_of(folder, seed, **settings):
    """As pairs of indices into the whole dataset."""
    installed().admit("dataset", Blocks)
    spec = Spec.parse(dataset="blocks", seeds=seed, **TASK | settings)
    own = TaskPreparation(make_plan(spec, folder, folder), Workspace.open(folder))
    index = (own.corpus.parts == garbench.Part.TRAIN).nonzero()[:, 0]
    return {tuple(pair) for pair in index[own.draw().collected["bright"].items].tolist()}


def test_each_seed_has_its_own_draw_and_more_votes_add_to_it(tmp_path):
    first, second = votes_of(tmp_path, 0), votes_of(tmp_path, 1)
    assert len(first) == len(second) == 20 > 2 * len(first & second)
    assert first < votes_of(tmp_path, 0, votes=40)
    with pytest.raises(InputError, match=r"more than the 2\d\d comparisons"):
        votes_of(tmp_path, 0, votes=1000)


@pytest.mark.slow
def test_no_sample_changes_when_the_other_votes_are_reversed(tmp_path):
    methods, kept = ["garnet", "gan2", "best-of-n", "rwr", "gp-tilt"], sorted(votes_of(tmp_path, 4))

    def samples(name, **options):
        brief = {"base.steps": 40, "base.flow_steps": 5, "method.rate": 0.02} | options
        run(tmp_path / name, methods, seeds=4, base="latent-flow", set=brief)
        return [garbench.load(each, workspace=tmp_path / name).sample(8) for each in methods]

    true = samples("true")
    assert all(map(torch.equal, true, samples("outside", **{"dataset.kept": kept})))
    assert not any(map(torch.equal, true, samples("all", **{"dataset.kept": []})))


def test_the_draws_share_a_board_and_a_study(tmp_path):
    where = {"workspace": tmp_path, "quiet": True, "dataset": Blocks}
    garbench.tune("gan2", trials=1, **TASK | where)
    rows = run(tmp_path, "gan2", seeds=[0, 1], tuned=True)
    assert set(rows["board_name"]) == {"blocks · bright · smoke · 20 votes"}
    assert (rows["seeds"][0], rows["trials"][0]) == ([0, 1], 1)
    run(tmp_path, "gan2", votes=None, preferences="human")
    assert (
        garbench.leaderboard(votes=20, workspace=tmp_path)["board"].tolist()
        == rows["board"].tolist()
    )
    assert len(list(tmp_path.glob("tasks/*.safetensors"))) == 4


def test_other_votes_make_another_board_and_an_export_keeps_each_draw(cli, tmp_path):
    first = run(tmp_path, "gan2", seeds=[0, 1])["board"][0]
    assert cli("export", tmp_path / "rows.json", "--workspace", tmp_path).status == 0
    rows = [each for each in read_export(tmp_path / "rows.json") if each.kind == "method"]
    assert len({each.board.rankers["proxy"].weights for each in rows}) == 2
    one_ranker = {"judge": lambda images: images.mean((1, 2, 3))}
    changed = [run(tmp_path, "gan2", **one_ranker, set=own) for own in ({}, {"dataset.kept": []})]
    assert len({first, *(each["board"][0] for each in changed)}) == 3


def test_only_the_proxy_is_narrowed(tmp_path):
    plan = make_plan(Spec.parse(dataset="utzap", votes=100, judge="cnn"), tmp_path, tmp_path)
    assert (plan.proxy.options.width, plan.judge.options.width) == (8, 24)


def prepared(folder, **settings):
    with Runner(Workspace.open(folder), quiet=True) as runner:
        return runner.prepare(runner.plan(Spec.parse(**TASK | {"dataset": "digits"} | settings)))


def test_where_there_are_labels_a_vote_is_a_pair_that_they_order(tmp_path):
    for attr, sign in (("small", -1), ("not-small", 1)):
        own = prepared(tmp_path, attr=attr, judge=None)
        winners, losers = own.setup.train.labels[own.task.lists].T
        assert (len(winners), bool((sign * (winners - losers) > 0).all())) == (20, True)


def test_only_the_votes_tell_a_method_what_is_asked_for(tmp_path):
    asked, opposite = (prepared(tmp_path, attr=attr, votes=100) for attr in ("small", "not-small"))
    assert asked.task.lists.equal(opposite.task.lists.flip(1))
    for own in (asked, opposite):
        [proxy], task = own.task.proxies, own.task
        assert (task.groups, proxy.ranker.subject.attribute) == (("preferred",), "preferred")
        assert (proxy.scale > 0, own.board.rankers["proxy"].accuracy > 0.6) == (True, True)
        assert (task.lists.amin(1).diff() >= 0).all()  # an order that no reversal changes
        winners, losers = task.proxy_scores[task.lists, 0].T
        assert (winners > losers).float().mean() > 0.7
        scores = torch.stack([own.setup.real.proxy_scores, own.setup.real.scores])
        assert scores.corrcoef()[0, 1] > 0.3


def test_a_method_can_read_each_vote_once(tmp_path):
    task = prepared(tmp_path).task
    assert garbench.to_uint8(task.votes().images).equal(task.pool[task.lists])


def test_rows_are_compared_draw_by_draw():
    def verdict(board):
        better, worse = [0.62, 0.721, 0.819], [0.60, 0.70, 0.80]
        found = leaderboard(*seeds("a", better, board=board), *seeds("b", worse, board=board))
        return found.difference(*found.rows, "win_rate")

    paired = verdict(board_with(votes=100, samples=10**6))
    assert paired.estimate == pytest.approx((0.02, 0.0175, 0.0225), abs=1e-4)  # t(2) = 4.30
    assert not verdict(board_with(samples=10**6)).real


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.pretrained
def test_a_hundred_votes_on_shoes_are_official_and_fit_nothing(cli, tmp_path):
    from garbench.evaluation.prepared_task import Preparation
    from garbench.protocol.rankers import Shipped
    from garbench.storage.workspace import data_folder

    spec = Spec.parse(dataset="utzap", attr="sporty", base="latent-flow", votes=100, seeds="0,13,5")
    place, shipped = Workspace.open(tmp_path), []
    own = Preparation(make_plan(spec, data_folder(), place.cache), place)
    assert own.official.votes == 100
    for seed in spec.seeds:
        shipped.append([isinstance(each, Shipped) for each in own.draw(seed).fittings.values()])
    assert shipped == [[True] * 3, [True] * 3, [False, True, True]]
    task = ("--dataset", "utzap", "--attr", "sporty", "--base", "latent-flow", "--votes", 100)
    assert "Tune with --benchmark 100-votes" in cli("tune", *task, "--workspace", tmp_path).err
