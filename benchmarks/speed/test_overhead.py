"""What the harness, logging and checkpoints add to a job in the quick preset."""

import time

from garbench.execution.worker import Worker
from garbench.planning.spec import Spec
from garbench.runner import Runner
from garbench.storage.workspace import Workspace
from garbench.tracking.store import Store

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
    spent = {"_train": 0.0, "log_curves": 0.0, "record": 0.0}

    def clock(owner, name):
        original = getattr(owner, name)

        def timed(*arguments):
            started = time.perf_counter()
            original(*arguments)
            spent[name] += time.perf_counter() - started

        monkeypatch.setattr(owner, name, timed)

    clock(Worker, "_train"), clock(Store, "log_curves"), clock(Store, "record")
    with Runner(Workspace.open(tmp_path)) as runner:
        plan = runner.plan(Spec.parse(**SPEC))
        [bench] = runner.prepare([plan])
        work = [(job, bench) for job in runner.jobs(plan, bench)]
        [result] = benchmark.pedantic(runner.execute, [work], rounds=1)
        assert runner.tracker.flush()
    loop, logging = spent["_train"] - result.seconds, spent["log_curves"] + spent["record"]
    report(
        overhead_percent=100 * (loop + logging) / result.seconds,
        steps_s=result.seconds,
        checkpoints_and_curves_s=loop,
        mlflow_s=logging,
    )
