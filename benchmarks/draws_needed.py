"""How narrow the benchmark's ranges of ranks would be with more draws of the votes.

python benchmarks/draws_needed.py [--boards N] [DRAWS ...]

It takes each published row's mean on each board for the truth. New draws are Gaussian, and vary
together as the published ones do. DRAWS are those of each task, half in each direction.
"""

import argparse

import numpy as np
from rank_ranges import board_of

from garbench.reporting.boards.pooling import pooled
from garbench.runs.benchmark_board import benchmark_board, on_benchmark
from garbench.runs.published import published_results


def scores_by_board(whole):
    """For each board, an array of rows by draws."""
    rows = [row.scores[whole.ranked_by] for row in whole.rows if row.rank]
    boards = dict.fromkeys(draw.board for draw in rows[0])
    return {
        board: np.array([[row[draw] for draw in rows[0] if draw.board == board] for row in rows])
        for board in boards
    }


def simulated(rng, scores, draws):
    boards = []
    for name, own in scores.items():
        means, seen = own.mean(1, keepdims=True), own.shape[1]
        noise = (own - means) @ rng.normal(size=(seen, draws // 2)) / (seen - 1) ** 0.5
        boards.append(board_of(name, (means + noise).tolist(), 100))
    return pooled(boards, "")


def spans(leaderboard):
    """The mean number of places in a range, and that of the leader's."""
    places = [row.ranks[1] - row.ranks[0] + 1 for row in leaderboard.rows if row.rank]
    return np.mean(places), places[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=40)
    parser.add_argument("draws", nargs="*", type=int, default=[6, 8, 10, 12, 20])
    given, rng = parser.parse_args(), np.random.default_rng(0)
    whole = benchmark_board("100-votes", (), on_benchmark("100-votes", published_results()))
    line = "{}: a range spans {:.1f} places, and the leader's {:.1f}"
    print(line.format("published", *spans(whole)))
    for draws in given.draws:
        found = [spans(simulated(rng, scores_by_board(whole), draws)) for _ in range(given.boards)]
        print(line.format(f"{draws} draws", *np.mean(found, 0)), flush=True)
