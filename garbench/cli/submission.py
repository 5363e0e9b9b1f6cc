"""`garbench submit` and `garbench verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from garbench.cli import flags
from garbench.cli.output import check_free, exit_if_any, print_outcome
from garbench.cli.running import running
from garbench.core.errors import InputError, writing_to

File = Annotated[Path, Argument(metavar="FILE.json", help="The submission's results.")]
_TASK = {name: flag for name, flag in (flags.TASK | flags.OPTIONS).items() if name != "metrics"}
_TRIALS = flags.flag(int, "N", "The tuning trials behind the options in --set.", flags.TRAINING)


@flags.with_flags(task=flags.BENCHMARK | _TASK | {"trials": _TRIALS}, machine=flags.MACHINE)
def submit(
    task: flags.Given,
    machine: flags.Given,
    file: File,
    methods: Annotated[str, Option(metavar="A,B", help="The methods to submit.")],
    overwrite: flags.Overwrite = False,
    wide: flags.Wide = False,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Run methods on an official task or a benchmark, and write their results for a pull request.

    Their samples go to FILE.samples.zip. Finished jobs are reused.
    """
    from garbench.planning.spec import Spec
    from garbench.runs import submission
    from garbench.storage.sample_sheets import sheets_beside

    spec = Spec.parse(methods=methods, **task)
    if file.is_dir():
        raise InputError(f"{file} is a folder. Name the file to write.")
    check_free((file, sheets_beside(file)), overwrite)
    with writing_to(file):
        file.parent.mkdir(parents=True, exist_ok=True)
    with running(**machine) as runner:
        outcome = submission.submit(runner, spec, file, form.published(None) is not False)
    print_outcome(outcome, machine, form, wide)


@flags.with_flags(machine=flags.ONE_PROCESS)
def verify(
    machine: flags.Given,
    file: File,
    samples: Annotated[
        Path | None, Option(metavar="ZIP", help="Its samples. Default: FILE.samples.zip.")
    ] = None,
) -> None:
    """Check a submission's settings, seeds and numbers, by scoring its samples again."""
    from garbench.runs import verification

    with running(**machine) as runner:
        faults = verification.verify(runner, file, samples)
    exit_if_any(faults)
    print(f"{file} passes: its settings and seeds are official, and its numbers hold.")
