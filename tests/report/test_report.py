import shutil

import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import logged
from boards import board_with, leaderboard, result, seeds
from garbench.core.digest import digest
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.reporting.figures.confusion import matrix
from garbench.reporting.figures.labels import name_rows
from garbench.reporting.figures.trade_off import trade_off
from garbench.reporting.pages.overview import Overview
from garbench.runs.results_file import export_text
from garbench.runs.selection import on_boards
from garbench.storage.results import Measurement, Point

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = '_<img src=x onerror="document.title=1">$\\frac{$ & 100% 靴'


def made_up(template, method, win_rate, fd, seed=0, flags=()):
    found = Measurement(
        version="1",
        values={"win_rate": win_rate, "fd": fd},
        directions={"win_rate": "higher", "fd": "lower"},
        flags=flags,
    )
    changes = {"method": method, "seed": seed, "measurements": {"m": found}}
    return template.model_copy(update={"key": digest(method, seed), **changes})


def test_a_confusion_matrix_has_the_true_classes_down_its_side(results):
    shares = {"0/0": 1.0, "0/1": 0.0, "1/0": 0.25, "1/1": 0.75}
    found = Measurement(version="1", values={f"confusion/with/{k}": v for k, v in shares.items()})
    [board] = make_leaderboards([results[0].model_copy(update={"measurements": {"m": found}})])
    assert matrix(board.rows[0], "with").tolist() == [[100, 0], [25, 75]]


def test_the_front_has_no_beaten_or_flagged_row(results):
    points = {"keen": (0.9, 300), "sharp": (0.6, 100), "beaten": (0.6, 200), "tie": (0.9, 300)}
    rows = [made_up(results[0], name, *point) for name, point in points.items()]
    [board] = make_leaderboards([*rows, made_up(results[0], "x", 1, 1, flags=["collapsed"])])
    [drawing] = trade_off(board)
    [front] = (line for line in drawing.figure.axes[0].lines if line.get_linestyle() == ":")
    assert front.get_xydata().tolist() == [[100, 0.6], [300, 0.9], [300, 0.9]]


def test_names_of_close_marks_keep_apart_and_inside_the_plot():
    axes, metrics = Figure().subplots(), ("fd", "win_rate")
    points = {"first": (0.5, 0.5), "second": (0.5, 0.51), "in a corner": (1, 1)}
    marks = {leaderboard(*seeds(name, [w], [fd])).best: name for name, (w, fd) in points.items()}
    name_rows(axes, [*marks], metrics, marks)
    first, second, corner = (text.get_window_extent() for text in axes.texts[::2])
    assert not first.overlaps(second)
    assert axes.bbox.contains(corner.x1, corner.y1)


def test_names_that_face_each_other_do_not_read_as_one():
    for fd in range(55, 80):
        axes = Figure().subplots()
        points = {"on the left": fd / 100, "on the right": 1}
        marks = {leaderboard(*seeds(name, [0.5], [x])).best: name for name, x in points.items()}
        name_rows(axes, [*marks], ("fd", "win_rate"), marks)
        left, right = (text.get_window_extent() for text in axes.texts[::2])
        assert not left.padded(4, 0).overlaps(right)


def test_generated_images_exclude_whatever_may_be_real(results):
    def pictures(first, images, *other_seeds):
        [preview] = on_boards([first, *other_seeds], images)[0].previews
        assert preview.scores
        return [name for name in ("samples", "axis", "neighbours") if getattr(preview, name)]

    sound = made_up(results[0], "sound", 1, 1)
    assert pictures(sound, "all") == ["samples", "axis", "neighbours"]
    assert pictures(sound, "generated") == ["samples", "axis"]
    assert pictures(sound, "none") == []
    assert pictures(sound, "generated", made_up(sound, "sound", 1, 1, 1, ["memorised"])) == []
    for real in (
        next(each for each in results if each.kind == "reference"),
        made_up(sound, "copier", 1, 1, flags=["memorised"]),
        sound.model_copy(update={"replays_data": True}),
        sound.model_copy(update={"measurements": {"m": Measurement(version="1", error="x")}}),
    ):
        assert pictures(real, "generated") == []


@pytest.mark.mlflow
def test_a_report_is_logged_and_replaces_only_an_earlier_one(cli, workspace, tmp_path):
    out = tmp_path / "out"
    command = ("report", "--out", out, "--images", "all", "--workspace", workspace)

    def figures():
        return {path.name.split("-", 3)[-1] for path in out.glob("figures/*")}

    assert cli(*command).status == 0
    # Thirty steps give only flagged samples, and so no curve.
    assert figures() == {"trade-off.png", "shares.png", "neighbours.jpg"}
    [run] = logged.runs(workspace, "leaderboard")
    assert {file.name for file in logged.folder(run).glob("figures/*")} == figures()
    assert cli(*command, "--pdf").status == 0
    assert {"trade-off.pdf", "neighbours.pdf"} < figures()
    assert all(path.read_bytes().startswith(b"%PDF") for path in out.glob("figures/*.pdf"))

    (out / "figures" / "photo-of-20250314-mine.png").touch()
    assert cli(*command, "--images", "generated").status == 0
    assert figures() == {"trade-off.png", "shares.png", "mine.png"}

    assert "image/jpeg" in (out / "index.html").read_text("utf-8")
    assert cli(*command, "--images", "none").status == 0
    assert "image/jpeg" not in (out / "index.html").read_text("utf-8")

    (out / "index.html").write_text("my site")
    assert "is not from a garbench report" in cli(*command).err
    assert (out / "index.html").read_text() == "my site"


def test_nothing_is_written_if_the_figures_have_no_place(cli, workspace, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "figures").touch()
    assert "must be a folder" in cli("report", "--out", out, "--workspace", workspace).err
    assert [path.name for path in out.iterdir()] == ["figures"]


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
def test_the_page_sorts_offline_and_names_stay_text(cli, results, tmp_path):
    board = results[0].board.model_copy(update={"dataset": HOSTILE, "attr": "../" + HOSTILE})
    history = [Point("curve/win_rate", 10, 0.5)]
    template = results[0].model_copy(update={"board": board, "history": history})
    rows = [
        made_up(template, HOSTILE, 0.9, 100),
        made_up(template, "second", 0.8, 9),
        made_up(template, "third", 0.7, 20),
        made_up(template, "flagged", 1.0, 1, flags=["collapsed"]),
    ]
    (tmp_path / "r.json").write_text(export_text(rows, "all"))
    ended = cli("report", tmp_path / "r.json", "--images", "all", "--out", tmp_path / "out")
    assert ended.status == 0
    latex = (tmp_path / "out" / "tables.tex").read_text("utf-8")
    assert r"\$\textbackslash{}frac\{\$ \& 100\%" in latex
    alone = shutil.copy(tmp_path / "out" / "index.html", tmp_path / "alone.html")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, requests, errors = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(alone.as_uri())

        def order():
            return page.locator(".brief td.method").all_text_contents()

        assert order() == [HOSTILE, "second", "third", "flagged"]
        page.get_by_role("button", name="fd").click()
        assert order() == ["second", "third", HOSTILE, "flagged"]
        page.get_by_role("button", name="fd").click()
        assert order() == [HOSTILE, "third", "second", "flagged"]
        widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
        assert len(widths) == 4 + 1 + 3  # rows, the leader, the trade-off, curves and neighbours
        assert all(widths)
        assert page.title() == "garbench report"
        assert (requests, errors) == ([alone.as_uri()], [])


def test_the_overview_takes_a_methods_row_with_most_seeds_and_not_its_luckiest():
    lucky = result("a", 0.9, variant="d=1", options={"d": 1})
    rows = [lucky, *seeds("a", [0.6, 0.61]), *seeds("b", [0.7, 0.71])]
    alone = result("a", 0.5, board=board_with(attr="sporty"))
    overview = Overview.of(make_leaderboards([*rows, alone]))
    ranks = {line[0]: [row.rank for row in rows] for line, rows in overview.methods.items()}
    assert list(ranks.items()) == [("b", [2]), ("a", [3])]


def test_the_overview_keeps_your_row_apart_from_the_published_one():
    theirs = [*seeds("a", [0.6, 0.61]), *seeds("b", [0.7, 0.71])]
    overview = Overview.of([leaderboard(result("a", 0.9), published=theirs)])
    ranks = [(line, row.rank) for line, [row] in overview.methods.items()]
    assert ranks == [(("a", True), 1), (("b", False), 2), (("a", False), 3)]
