"""What the harness, logging and checkpoints add to a job in the quick preset."""

import time

from garbench.execution.job import Job
from garbench.execution.worker import Worker
from garbench.planning.spec import Spec
from garbench.runs.runner import Runner
from garbench.storage.workspace import Workspace
from garbench.tracking.writer import Writer

# The shoes' networks, steps and judge, on data that needs no download.
SPEC = {
    "methods": "garnet",
    "dataset": "shapes",
    "judge": "resnet18",
    "steps": 4000,
    "samples": 10,
    "set": {
        **{"judge.steps": 1, "judge.pretrained": False, "proxy.steps": 50},
        **{"dcgan.width": 24, "dcgan.critic_width": 40},
    },
}


def test_overhead(benchmark, report, tmp_path, monkeypatch):
    spent = {"_train": 0.0, "_write_all": 0.0, "record": 0.0}

    def clock(owner, name):
        original = getattr(owner, name)

        def timed(*arguments):
            started = time.perf_counter()
            found = original(*arguments)
            spent[name] += time.perf_counter() - started
            return found

        monkeypatch.setattr(owner, name, timed)

    clock(Worker, "_train"), clock(Runner, "record"), clock(Writer, "_write_all")
    with Runner(Workspace.open(tmp_path)) as runner:
        plan = runner.plan(Spec.parse(**SPEC))
        prepared = runner.prepare(plan)
        work = [
            (Job.of(prepared, m, seed), prepared) for m in plan.methods for seed in plan.spec.seeds
        ]
        [result] = benchmark.pedantic(runner.execute, [work], rounds=1)
        assert runner.mlflow.flush()
    loop, logging = spent["_train"] - result.seconds, sum(spent.values()) - spent["_train"]
    report(
        overhead_percent=100 * (loop + logging) / result.seconds,
        steps_s=result.seconds,
        checkpoints_and_curves_s=loop,
        mlflow_s=logging,
    )
