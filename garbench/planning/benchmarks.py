"""From `--benchmark` to a request for each of its boards, and the options that they default to."""

from garbench.core.errors import InputError, unknown
from garbench.interfaces.benchmark import Benchmark
from garbench.planning.registry import installed
from garbench.planning.spec import Spec
from garbench.storage.official import OfficialTasks, PublishedOptions
from garbench.storage.rules import BUDGET

_FIXED = ("dataset", "attr", "base", "votes", "seeds", "drift", "comparisons", "conditional")


def find_benchmark(name: str) -> Benchmark:
    known = {each.name: each for each in installed().conventions("quick").benchmarks}
    if name not in known:
        raise unknown("benchmark", name, known)
    return known[name]


def board_specs(spec: Spec, development: bool = False) -> list[Spec]:
    """The request itself, unless it names a benchmark."""
    if not spec.benchmark:
        return [spec]
    if given := [name for name in _FIXED if name in spec.model_fields_set]:
        raise InputError(f"--benchmark says what --{given[0]} is. Drop one of them.")
    benchmark = find_benchmark(spec.benchmark)
    if development and benchmark.development:
        benchmark = find_benchmark(benchmark.development)
    shared = {"benchmark": benchmark.name, "base": benchmark.base, "votes": benchmark.votes}
    shared |= {"drift": BUDGET, "metrics": spec.metrics or benchmark.metrics}
    return [
        spec.model_copy(update=shared | {"dataset": dataset, "attr": (attr,), "seeds": seeds})
        for (dataset, attr), seeds in benchmark.boards.items()
    ]


def benchmark_with(spec: Spec, dataset: str, attr: str) -> Benchmark | None:
    """The one whose task this is, on any draw."""
    task = spec.base, spec.votes, spec.preset
    for each in installed().conventions(spec.preset).benchmarks:
        if task == (each.base, each.votes, "quick") and (dataset, attr) in each.boards:
            return each
    return None


def published_options(benchmark: Benchmark) -> dict[str, PublishedOptions]:
    """Of each method's row on its first board, which are those of all its runs."""
    dataset, attribute = benchmark.tasks[0]
    tasks = OfficialTasks.of(installed().get("dataset", dataset), benchmark.base, benchmark.votes)
    return tasks.published_options(attribute) if tasks else {}
