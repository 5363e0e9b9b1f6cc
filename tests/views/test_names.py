from boards import BOARD, board_with, leaderboard, result
from garbench.reporting.boards.captions import terms
from garbench.reporting.boards.names import board_names

LONG = "rate=0.001234 penalty=r1r2 penalty_weight=0.2345 d=0.1503 a=12.1 generator_step=1.144"


def row(variant="", method="garnet", **more):
    options = dict(part.split("=") for part in variant.split())
    return result(method, 0.5, variant=variant, options=options, **more)


def names(*results, published=()):
    return [each.name for each in leaderboard(*results, published=published).rows]


def test_a_tuned_row_leaves_its_options_to_the_terms():
    board = leaderboard(row(LONG, trials=20), row(), published=[row(LONG, trials=20)])
    assert [each.label for each in board.rows] == [
        "garnet (tuned)",
        "garnet",
        "garnet°",
    ]
    assert f"garnet (tuned): {LONG}." in terms(board)


def test_rows_say_only_as_much_as_sets_them_apart():
    assert names(row("d=0.5"), row("d=1 a=2"), row(LONG)) == [
        "garnet d=0.5",
        "garnet d=1 a=2",
        "garnet rate=0.001234 +5",
    ]
    assert names(row(LONG), row(LONG.replace("a=12.1", "a=3"))) == [
        "garnet rate=0.001234 a=12.1 +4",
        "garnet rate=0.001234 a=3 +4",
    ]
    assert names(row(LONG, trials=5), row(LONG, trials=20)) == [
        "garnet (5 trials)",
        "garnet (20 trials)",
    ]
    assert names(row(LONG, trials=5), row(LONG.replace("d=0.1503", "d=2"), trials=5)) == [
        "garnet d=0.1503 (tuned)",
        "garnet d=2 (tuned)",
    ]


def test_other_code_gets_its_version_or_a_number_and_never_a_hash():
    edits = [row(code="abcdef01"), row(code="fedcba01")]
    assert names(*edits) == ["garnet #1", "garnet #2"]
    assert "garnet #2: code fedcba." in terms(leaderboard(*edits))
    versions = [each.model_copy(update={"version": str(n)}) for n, each in enumerate(edits, 1)]
    assert names(*versions) == ["garnet v1", "garnet v2"]


def test_boards_are_named_by_the_terms_that_differ():
    judged = {"judge": {"name": "cnn", "steps": 5}}
    boards = [
        BOARD,
        board_with(preferences="human"),
        board_with(preferences="proxy limit=500"),
        board_with(target_shares=(0.4, 0.3, 0.2, 0.1)),
        board_with(official=1),
        board_with(attr="sporty", steps=2000),
        board_with(attr="sporty", steps=4000),
        board_with(attr="comfort", options=judged),
        board_with(attr="comfort", options={"judge": {"name": "cnn", "steps": 9}}),
        board_with(attr="pointy", encoder="one"),
        board_with(attr="pointy", encoder="other"),
    ]
    found = board_names(boards)
    endings = [
        found[board.key].removeprefix("utzap · ").replace(" · quick", "") for board in boards
    ]
    assert endings[:-2] == [
        "open · proxy",
        "open · human",
        "open · proxy limit=500",
        "open · target 0.4, 0.3, 0.2, …",
        "open · official v1",
        "sporty · 2,000 steps",
        "sporty · 4,000 steps",
        "comfort · steps=5",
        "comfort · steps=9",
    ]
    assert sorted(endings[-2:]) == ["pointy #1", "pointy #2"]
    assert board_names(boards[::-1]) == found
    assert board_names([BOARD]) == {BOARD.key: "utzap · open · quick"}
