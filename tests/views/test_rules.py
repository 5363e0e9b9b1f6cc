"""The drift budget and the quality gate, on made-up rows and on the published ones."""

import json
from itertools import combinations

import matplotlib
import pytest
import torch

from boards import board_with, leaderboard, result, seeds
from garbench.evaluation.ceiling import best_within
from garbench.reporting.boards.captions import findings
from garbench.reporting.boards.cells import brief_table
from garbench.reporting.boards.choosing import narrowed
from garbench.reporting.boards.comparisons import compare
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.reporting.boards.paper import paper_table
from garbench.reporting.figures import drift
from garbench.reporting.figures.canvas import STYLE
from garbench.runs.published import published_results
from garbench.storage.results import CHECKED, Aim, Measurement, Point

BOARD = board_with(base="latent-flow 0123abcd", drift="kl")
OPEN = ("--published", "--dataset", "utzap", "--attr", "open")


def drifted(method, pairs, edition=2, board=BOARD, **more):
    """A seed for each win rate and drift."""
    found = [result(method, w, n, board=board, **more) for n, (w, _) in enumerate(pairs)]
    for each, (_, kl) in zip(found, pairs, strict=True):
        values = {"kl": kl, "optimum/preference/0": 0.5}
        each.measurements["kl"] = Measurement(
            version=f"v{edition}", edition=edition, values=values, directions={"kl": "lower"}
        )
    return found


@pytest.fixture(scope="module")
def published():
    return make_leaderboards([], published_results())


def test_a_row_beyond_the_budget_is_mixed_with_the_base_seed_by_seed():
    board = leaderboard(
        *drifted("pushed", [(0.9, 4), (0.9, 1)]), *drifted("within", [(0.85, 2), (0.83, 0)])
    )
    within, pushed = board.rows
    assert [*within.scores["win_rate_at_budget"].values()] == [0.85, 0.83]
    assert [*pushed.scores["win_rate_at_budget"].values()] == pytest.approx([0.7, 0.9])
    [tested] = compare(board)
    assert tested.metric == "win_rate_at_budget"
    assert tested.difference.estimate.mean == pytest.approx(-0.04)


@pytest.mark.parametrize("old_side", ["own", "published"])
def test_a_drift_from_the_earlier_estimate_is_marked_whichever_came_last(old_side):
    old, new = drifted("old", [(0.9, 1)], edition=1), drifted("new", [(0.8, 1.5)])
    own, theirs = (old, new) if old_side == "own" else (new, old)
    board = leaderboard(*own, published=theirs)
    _, cells, notes = brief_table(board)
    assert list(cells["kl ↓"]) == ["≥1.00‡", "≥1.50"]
    assert sum(note.startswith("‡ marks an earlier version of kl") for note in notes) == 1
    [without_kl] = narrowed([board], [], ["win_rate_at_budget"])
    assert list(brief_table(without_kl)[1]["at 2 nats ↑"]) == ["0.900‡", "0.800"]
    assert r"0.900$^\ddagger$" in paper_table([without_kl])


def test_a_methods_name_chooses_the_users_aimed_row_too_and_gives_it_one_line_in_a_paper():
    def aimed(beta, **more):
        settings = {"options": {"beta": beta}, "variant": f"beta={beta}", "strength": "beta"}
        return drifted("rwr", [(0.85, 2)], aim=Aim(drift=2), **settings, **more)

    board = leaderboard(*aimed(0.3), published=drifted("rwr", [(0.8, 1)]))
    assert [row.label for row in narrowed([board], ["rwr"], [])[0].shown] == [
        "rwr beta=0.3",
        "rwr°",
    ]
    other = board_with(base=BOARD.base, drift="kl", attr="sporty")
    text = paper_table(make_leaderboards([*aimed(0.3), *aimed(0.25, board=other)]))
    assert r"RWR drift=2 & \textbf{0.850} & \textbf{0.850}" in text


def test_the_rows_that_miss_their_aim_are_named():
    aim = Aim(drift=2, scale=1.5)
    drifts = {"a": [1.2], "b": [1.9], "c": [2.0, 2.3]}
    rows = [
        r for name, own in drifts.items() for r in drifted(name, [(0.8, d) for d in own], aim=aim)
    ]
    said = [line for line in findings(leaderboard(*rows)) if "--drift" in line]
    assert said == ["Not brought to the --drift that was asked for: a, c (1 of 2 runs)."]


def test_one_training_makes_a_row_at_each_drift():
    rows = [drifted("rwr", [(0.8, nats)], aim=Aim(drift=nats, scale=nats))[0] for nats in (1, 2)]
    assert {row.name for row in leaderboard(*rows).rows} == {"rwr at 1 nat", "rwr at 2 nats"}


def test_a_row_above_the_ceiling_by_more_than_the_noise_has_no_rank():
    official = BOARD.model_copy(update={"official": 1})
    top = result("ceiling", 0.93, None, board=official, kind="reference")
    rows = [*drifted("a", [(0.94, 2)], board=official), *drifted("b", [(0.95, 2)], board=official)]
    board = leaderboard(*rows, *drifted("c", [(0.99, 4)], board=official), top)
    assert [(row.name, row.flags) for row in board.rows[:3]] == [
        ("a", []),
        ("c", []),
        ("b", ["above-ceiling"]),
    ]
    assert any(line.startswith("above-ceiling: ") for line in findings(board))


def test_the_ceiling_is_the_most_that_the_budget_allows():
    """For even win rates it is 1 − 1/e³. Keeping the best e⁻² of them gives only 0.932."""
    worth = torch.linspace(0, 1, 16_000)
    chosen = best_within(worth, 2, 2000)
    assert len(chosen.unique()) == len(chosen) > 700
    assert float(worth[chosen].mean()) == pytest.approx(0.950, abs=0.001)


def references(sharp, blurred):
    levels = {"real": sharp, "real-blurred": blurred}
    return [result(n, 0.5, kind="reference", values={"fd": fd}) for n, fd in levels.items()]


def test_a_row_nearer_to_the_blurred_images_is_unranked_but_stays_in_order():
    rows = [*seeds("a", [0.6], [599]), *seeds("b", [0.8], [601]), *seeds("c", [0.9], [2000])]
    board = leaderboard(*rows, *references(100, 1100))
    found = [(row.name, row.rank, row.flags) for row in board.rows if not row.is_reference]
    assert found == [("a", 1, []), ("c", None, ["poor"]), ("b", None, ["poor"])]
    assert not any(row.flags for row in leaderboard(*rows, *references(1100, 100)).rows)
    mix = board_with(target_shares=(0.5, 0.5))
    on_mix = (each.model_copy(update={"board": mix}) for each in (*rows, *references(100, 1100)))
    assert not any(row.flags for row in leaderboard(*on_mix).rows)


@pytest.mark.parametrize(
    ("fd", "precision", "poor"), [(946, 0.95, False), (722, 0.56, True), (790, 0.22, True)]
)
def test_sound_pictures_of_one_kind_are_not_poor(fd, precision, poor):
    ends = references(100, 1100)
    ends[0].measurements["m"].values["precision"] = 0.85
    [row, *_] = leaderboard(result("a", 0.9, values={"fd": fd, "precision": precision}), *ends).rows
    assert row.flags == ["poor"] * poor


@pytest.mark.parametrize(
    ("attr", "wins", "poor"), [("not-a", 0.87, False), ("not-a", 0.5, True), ("jpeg", 0.87, True)]
)
def test_nothing_is_poor_where_an_opposite_asks_for_spoiled_pictures(attr, wins, poor):
    """A reward such as `jpeg` likes blur too, and there the flag is the only warning."""
    rows = [*seeds("a", [0.8], [900]), *references(100, 1100)]
    rows[-1].measurements["m"].values["win_rate"] = wins
    board = board_with(attr=attr)
    found = leaderboard(*(each.model_copy(update={"board": board}) for each in rows))
    assert found.rows[0].flags == ["poor"] * poor


def test_nothing_is_poor_where_the_distance_hardly_sees_blur():
    assert not leaderboard(*seeds("a", [0.6], [150]), *references(100, 110)).rows[0].flags


def test_of_the_published_rows_the_speckled_one_is_poor_and_no_garnet_is(published):
    poor = {
        (b.board.attr, b.board.base, r.name) for b in published for r in b.rows if "poor" in r.flags
    }
    assert ("open", None, "flow-dpo") in poor
    assert not [name for *_, name in poor if name.startswith("garnet")]


def test_a_flagged_runs_curve_is_shown_only_where_its_points_were_checked():
    early = Point("curve/win_rate", 1, 0.99)
    unchecked = result("a", 0, flags=["degenerate"], history=[early])
    checked = result("b", 0, flags=["degenerate"], history=[early, Point(CHECKED, 1, 0)])
    shown = {row.name: "win_rate" in row.curves for row in leaderboard(unchecked, checked).rows}
    assert shown == {"a": False, "b": True}


def test_every_published_board_on_a_base_fits_eighty_columns(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("GARBENCH_WORKSPACE", str(tmp_path / "none"))
    ended = cli("leaderboard", "--published", "--dataset", "utzap", "--base", "latent-flow")
    lines = ended.out.splitlines()
    headings = [" ".join(line.split()) for line in lines if "method" in line.split()]
    assert headings == ["rank method at 2 nats ↑ win_rate ↑ kl ↓ fd ↓ needs"] * 12
    assert max(len(line) for line in lines if not line.startswith("Next:")) <= 80
    for text in (" gan2° ", " best-of-n° ×23 ", " fk-steering° ×22 ", " rwr°  ", " ceiling "):
        assert text in ended.out
    assert (ended.out.count("° marks a published row."), ended.err) == (12, "")


def test_programs_get_the_budget_and_the_ranges(cli):
    board = (*OPEN, "--base", "latent-flow", "--votes", "all")
    rows = json.loads(cli("leaderboard", *board, "--format", "json").out)
    ranked = [row for row in rows if row["rank"]]
    means = [row["metrics"]["win_rate_at_budget"]["mean"] for row in ranked]
    [ceiling] = (row["metrics"]["win_rate_at_budget"] for row in rows if row["name"] == "ceiling")
    assert [ceiling["mean"], *means] == sorted([ceiling["mean"], *means], reverse=True)
    assert all(row["rank_low"] <= row["rank"] <= row["rank_high"] for row in ranked)
    assert {tuple(row["lower_bounds"]) for row in rows} == {("kl",)}
    assert "on latent-flow" not in cli("leaderboard", *OPEN, "--base", "none").out


def test_the_papers_table_is_one_tabular_that_names_the_base_and_the_budget(published):
    shoes = [each for each in published if each.board.base and each.board.dataset == "utzap"]
    for boards in (*([each] for each in shoes), [e for e in shoes if not e.board.votes]):
        text = paper_table(boards)
        assert text.count(r"\begin{tabular}") == 1
        assert ("base latent-flow" in text, "budget of 2 nats" in text) == (True, True)


def test_the_figure_of_drift_is_legible_at_twenty_five_rows():
    theirs = [r for r in published_results() if r.board.base and r.board.attr == "open"]
    theirs = [result for result in theirs if not result.board.votes]
    name = "an-aligner-with-a-name-that-goes-on-and-on"
    own = [r.model_copy(update={"method": name}) for r in theirs if r.method == "rwr"]
    with matplotlib.rc_context(STYLE):
        [(figure, *_)] = drift.against_drift(leaderboard(*own, published=theirs))
        figure.draw_without_rendering()
    labels = [text for axes in figure.axes for text in axes.texts if text.get_text()]
    boxes = [each.get_window_extent().padded(-1) for each in (*labels, *figure.legends)]
    assert len(labels) > 20
    assert {"rwr°", "gp-tilt°"} <= {text.get_text() for text in figure.axes[1].texts}
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    [bold] = (text.get_text() for text in labels if text.get_weight() == "bold")
    assert bold.replace("\n", "").startswith(name)
