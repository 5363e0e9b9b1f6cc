import pytest

from garbench.runs.published import published_results
from garbench.runs.results_file import export_text, read_export

TUNED = {
    "rate": 0.001234,
    "penalty_weight": 0.2345,
    "d": 0.1503,
    "a": 12.1,
    "generator_step": 1.144,
}


@pytest.fixture(scope="session")
def official(cli, tmp_path_factory):
    """A workspace on the open board: the published GANs' runs, passed off as tuned ones."""
    folder = tmp_path_factory.mktemp("official")
    variant = " ".join(f"{name}={value}" for name, value in TUNED.items())
    results = []
    for result in published_results():
        if (
            result.board.attr == "open"
            and "base" not in result.board.options
            and result.method in ("garnet", "fbgan")
        ):
            result.measurements["win_rate"].values["win_rate"] += 0.002
            result.measurements["diversity"].flags = ["collapsed"] * (result.method == "fbgan")
            changes = {"trials": 20, "variant": variant, "options": TUNED}
            results.append(result.model_copy(update=changes))
    (folder / "mine.json").write_text(export_text(results, "all"))
    assert cli("import", folder / "mine.json", "--workspace", folder / "w").status == 0
    return folder / "w"


@pytest.fixture
def three_published(monkeypatch):
    """Ranks, bold values and a table's length would change with each row that is published."""
    kept = ("garnet", "gan1", "fbgan")
    monkeypatch.setattr(
        "garbench.runs.results_file.read_export",
        lambda path: [r for r in read_export(path) if r.method in kept or r.kind == "reference"],
    )
