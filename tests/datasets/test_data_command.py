"""`garbench data check`. Fetching is tested with its server, in test_fetch.py."""

import json

import pytest
from PIL import Image

from garbench.cli import main


@pytest.fixture
def check(tmp_path, capsys):
    def run(*arguments):
        folders = ["--workspace", str(tmp_path / "work"), "--data-dir", str(tmp_path / "data")]
        with pytest.raises(SystemExit) as stop:
            main(["data", "check", *map(str, arguments), *folders])
        return stop.value.code, *capsys.readouterr()

    return run


def test_json_is_one_flat_object(check):
    status, out, _ = check("shapes", "--set", "shapes.count=120", "--format", "json")
    assert status == 0
    assert json.loads(out) == {
        "images": 120,
        "attributes": ["large", "red", "right"],
        "missing": [],
        "copies": 0,
    }


def test_the_table_names_a_contact_sheet_of_the_attribute(check):
    _, out, _ = check("shapes", "--set", "shapes.count=120", "--attr", "red")
    with Image.open(out.rpartition("Contact sheet: ")[2].strip()) as sheet:
        assert sheet.size == (1204, 122)
        first, last = (sheet.crop((x, 22, x + 96, 118)).getextrema() for x in (4, 1104))
    assert first[0][1] > 240 > 15 > first[2][1]
    assert last[2][1] > 240 > 15 > last[0][1]


def test_missing_files_are_listed_and_fail_the_check(check):
    status, out, err = check("mnist", "--format", "json")
    assert status == 2
    assert len(json.loads(out)["missing"]) == 4
    assert "garbench data fetch mnist" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shape"], "Did you mean 'shapes'?"),
        (["shapes", "--attr", "larg"], "Did you mean 'large'?"),
        (["shapes", "--attr", "large,red"], "one attribute at a time"),
        (["shapes", "--set", "shaps.size=16"], "Did you mean 'shapes'?"),
    ],
)
def test_bad_input_is_explained(check, arguments, message):
    status, out, err = check(*arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_a_users_names_are_not_markup(check, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for shade, name in enumerate(["[bold]a.png", "[red]b.png"]):
        Image.new("L", (8, 8), shade).save(folder / name)
    (sheet := tmp_path / "votes.csv").write_text("winner,loser\n[bold]a.png,[red]b.png\n")
    status, out, _ = check(folder, "--comparisons", sheet)
    assert status == 0
    assert "[bold]a.png, [red]b.png" in out
