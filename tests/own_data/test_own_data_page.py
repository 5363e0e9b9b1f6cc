"""The examples in docs/own-data.md do what the page says."""

import json
import re
import shlex
from itertools import combinations
from pathlib import Path

import pytest
from PIL import Image

from garbench.cli import main
from garbench.planning.choice import Choice, assign
from garbench_builtin.datasets.folder import Folder

PAGE = (Path(__file__).parents[2] / "docs" / "own-data.md").read_text("utf-8")
ANIMALS = ["cat.jpg", "dog.jpg", "owl.png"]


def table_rows(first_heading):
    table = re.search(rf"^\| {first_heading} \|.*?\n\n", PAGE, re.MULTILINE | re.DOTALL)[0]
    return [line.split("|")[1:-1] for line in table.strip().splitlines()[2:]]


@pytest.mark.parametrize("row", table_rows("Header"), ids=lambda row: row[0])
def test_in_each_shape_the_cat_beats_the_dog(read, row):
    votes = read("\n".join(re.findall("`(.*?)`", row[0] + row[1])), ANIMALS).votes["preference"]
    if votes.scores:
        assert votes.scores[0] > votes.scores[1]
    else:
        assert votes.rankings[0][:2] == (0, 1)


def test_the_options_are_the_datasets():
    options = dict(re.findall(r"`dataset\.(\w+)=([\w=,-]+)`", PAGE))
    [choice] = assign([Choice("dataset", Folder)], {f"dataset.{k}": v for k, v in options.items()})
    assert choice.options.model_fields_set == set(Folder.Options.model_fields)


def code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_commands_check_the_data_and_train_on_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GARBENCH_WORKSPACE", str(tmp_path / "workspace"))
    shades = [f"{shade}.png" for shade in range(97)]
    Path("photos").mkdir()
    for shade, name in enumerate(shades + ANIMALS):
        square = Image.new("L", (8, 8))
        square.paste(50 + 2 * shade, (2, 2, 5 + shade % 2, 5 + shade % 3))
        square.save(Path("photos", name))
    brighter_wins = "".join(f"{a},{b},right\n" for a, b in combinations(shades, 2))
    Path("votes.csv").write_text(code_blocks("csv")[0] + brighter_wins)

    def output_of(command):
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*shlex.split(command)[1:], "--format", "json"])
        return json.loads(capsys.readouterr().out)

    check, run, sample = "".join(code_blocks("sh")[:2]).splitlines()
    facts = output_of(check)
    assert (facts["images"], facts["comparisons"], facts["ties"]) == (100, 2 + 97 * 48, 1)
    assert facts["top"] == shades[:-11:-1]
    rows = output_of(f"{run} --preset smoke --steps 2 --samples 32 --metrics win_rate")
    (row,) = (row for row in rows if row["method"] == "gp-tilt")
    assert (row["dataset"], row["attr"], row["seeds"]) == ("photos", "preference", [0])
    with pytest.raises(SystemExit, match=r"^0$"):
        main(shlex.split(sample)[1:])
    assert len(list(Path("samples").glob("*.png"))) == 64
