"""What the reference rows need not measure."""

import pytest

from garbench.core.isolation import CPU
from garbench.evaluation.fixed_sets import reference_rows
from garbench.runs.published import published_results
from garbench.storage.workspace import Workspace
from prepared_tasks import prepared_for


def test_published_values_are_taken_unless_their_metric_has_changed(tmp_path):
    prepared = prepared_for(tmp_path, preset="quick", metrics="win_rate,ms")
    published = published_results([prepared.board.key])
    for row in published:
        row.measurements["win_rate"].values["win_rate"] = row.measurements["ms"].values["ms"] = 9
        row.measurements["ms"].version = "an earlier one"
    real = reference_rows(prepared, Workspace.open(tmp_path), CPU, published)[0]
    assert (real.values["win_rate"], real.values["ms"]) == (9, pytest.approx(0, abs=1e-6))
    assert list(real.measurements) == [each.name for each in prepared.setup.metrics]


def test_off_the_official_tasks_they_stop_at_the_boards_count(tmp_path, monkeypatch):
    prepared, shown = prepared_for(tmp_path, samples=50, metrics="win_rate"), []
    whole = reference_rows(prepared, workspace := Workspace.open(tmp_path), CPU)
    monkeypatch.setattr("garbench.evaluation.fixed_sets.FEWEST", 10)
    rows = reference_rows(prepared, workspace, CPU, progress=lambda *at: shown.append(at))
    assert [row.samples for row in rows] == [50, whole[1].samples, 50]
    assert rows[0].values["win_rate"] == pytest.approx(0.5, abs=0.01)
    assert [row.row_key for row in rows] == [row.row_key for row in whole]  # they replace those
    assert shown == [(0, 3), (1, 3), (2, 3)]
