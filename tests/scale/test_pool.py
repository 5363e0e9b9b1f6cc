import shutil

import pytest
import torch

from garbench.evaluation.prepared_task import PreparedTask
from garbench.execution import pool
from garbench.execution.cores import Room, share_cores
from garbench.execution.job import Job
from garbench.execution.parcel import Parcel
from garbench.execution.pool import Pool
from garbench.planning.spec import Resources, Spec
from garbench.runs.runner import Runner
from garbench.storage.workspace import Workspace
from garbench.training.events import Curves, StopJob
from scale.parts import TASK, typed_in, weights

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def runner(finished_workspace, tmp_path_factory):
    folder = shutil.copytree(finished_workspace, tmp_path_factory.mktemp("pool") / "workspace")
    with Runner(Workspace(folder), None, Resources(jobs=2, device="cpu"), quiet=True) as runner:
        yield runner


def work_for(runner, *methods, **settings):
    prepared = runner.prepare(plan := runner.plan(Spec.parse(methods=methods, **TASK | settings)))
    return [
        (Job.of(prepared, method, seed), prepared)
        for method in plan.methods
        for seed in plan.spec.seeds
    ]


def means(serial, method):
    return {name: value["mean"] for name, value in serial.metrics[method].items()}


def test_pooled_jobs_give_the_serial_numbers(runner, serial, monkeypatch, caplog):
    packed, pack = [], Parcel.of
    monkeypatch.setattr(Parcel, "of", lambda value: packed.append(type(value)) or pack(value))
    typed = typed_in("self.updates or (print('noise'), garbench.warn('from a worker'))")
    work = work_for(runner, "garnet", "fbgan", typed)

    results = runner.execute(work)
    for result, like in zip(results, ["garnet", "fbgan", "garnet"], strict=True):
        assert result.problems == []
        assert result.values.items() >= means(serial, like).items()
        assert weights(runner.workspace.root)[result.key] == serial.weights[serial.keys[like]]
    assert packed.count(PreparedTask) == 2  # once for each worker
    assert "from a worker" in caplog.text

    packed.clear()
    assert runner.execute(work) == results
    assert packed == []  # finished jobs trouble no worker


def test_a_listener_stops_its_job(runner):
    def stop(event):
        if isinstance(event, Curves):
            raise StopJob

    [(job, prepared)] = work_for(runner, typed_in("self.updates < 50 or time.sleep(0.1)"))
    assert isinstance(runner.executor.submit(job, prepared, stop).exception(), StopJob)
    assert job.key not in weights(runner.workspace.root)


def test_a_dead_worker_fails_only_its_job(runner):
    doomed = typed_in("os.kill(os.getpid(), signal.SIGKILL)")
    results = runner.execute(work_for(runner, doomed) + work_for(runner, "garnet", seeds="1,2"))
    assert results[0].error.startswith("its process was killed by SIGKILL")
    assert [result.problems for result in results[1:]] == [[], []]


def test_one_training_on_two_boards(runner):
    [first] = work_for(runner, "garnet", seeds=3)
    [second] = work_for(runner, "garnet", seeds=3, set=TASK["set"] | {"judge.steps": 5})
    assert first[0].key == second[0].key
    results = runner.execute([first, second])
    assert [result.board for result in results] == [first[1].board, second[1].board]
    assert results[0].seconds == results[1].seconds
    assert results[0].values["win_rate"] != results[1].values["win_rate"]
    curves = [{p.name.partition("/")[0] for p in result.history} for result in results]
    assert curves == [{"loss", "curve"}, {"loss"}]  # the first judge's curves stay on its board


@pytest.mark.parametrize(
    ("asked", "shares"),
    [
        ({"jobs": 3, "device": "cpu"}, [("cpu", 2)] * 3),
        ({"jobs": 3}, [("cuda:0", 2), ("cuda:1", 2), ("cuda:0", 2)]),
        ({"jobs": 2, "device": "cuda:1", "threads": 1}, [("cuda:1", 1)] * 2),
        ({"jobs": 9, "device": "cpu"}, [("cpu", 1)] * 9),
    ],
)
def test_eight_cores_and_two_gpus_are_divided(monkeypatch, asked, shares):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 8)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("garbench.training.devices.cuda_fault", lambda index: None)
    assert [(share.device, share.threads) for share in pool.divide(Resources(**asked))] == shares


@pytest.mark.parametrize(
    ("asked", "jobs", "untrained", "room", "expected"),
    [
        ({}, 1, 1, (8, 8, 9), (1, 8)),
        ({}, 2, 2, (8, 8, 9), (2, 4)),
        ({}, 2, 2, (2, 2, 9), (2, 1)),
        ({"jobs": 2}, 2, 2, (8, 8, 9), (2, 4)),
        ({}, 4, 4, (8, 8, 9), (4, 2)),
        ({}, 30, 30, (8, 8, 9), (8, 1)),
        ({}, 30, 30, (8, 3, 9), (3, 1)),
        ({}, 30, 30, (8, 8, 2), (2, 1)),
        ({}, 4, 0, (8, 8, 9), (1, 2)),
        ({}, 4, 4, (8, 0, 0), (1, 2)),
        ({"jobs": 1}, 4, 4, (8, 8, 9), (1, 2)),
        ({"threads": 3}, 30, 30, (8, 8, 9), (2, 3)),
    ],
)
def test_jobs_take_the_idle_cores_and_keep_their_threads(asked, jobs, untrained, room, expected):
    shared = share_cores(Resources(**asked), jobs, untrained, Room(*room))
    assert (shared.jobs, shared.threads) == expected


def test_by_default_jobs_run_at_once_with_the_numbers_of_one_at_a_time(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Room, "now", lambda: Room(2, 2, 2))
    task = ("--steps", 30, "--samples", 100, "--encoder", "random-conv", "--metrics", "win_rate,fd")
    task += ("--methods", "garnet,fbgan,gan2")
    rows, pools, start = [], [], Pool.__init__
    monkeypatch.setattr(Pool, "__init__", lambda *given: pools.append(start(*given)))
    for name, flags in (("many", ()), ("one", ("--jobs", 1))):
        ended = cli("run", *task, *flags, "--format", "json", "--workspace", tmp_path / name)
        rows.append({method: row["metrics"] for method, row in ended.rows.items()})
    assert len(pools) == 1
    assert rows[0] == rows[1]
