"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import atexit
import errno
import gc as collector
import io
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

import garbench
from garbench.cli import (
    collect,
    controls,
    data,
    doctor,
    exchange,
    gc,
    leaderboard,
    listing,
    plugin,
    remove,
    report,
    run,
    sample,
    score,
    submission,
    sweep,
    tune,
    ui,
)
from garbench.cli.flags import Command
from garbench.core.errors import InputError, describe, disk_fault, log

app = typer.Typer(
    help="Benchmark generators that learn from people's preferences.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_FIRST = "Start here"
_COMMANDS: dict[str, list[Command]] = {
    _FIRST: [run.run, leaderboard.leaderboard, ui.ui],
    "Use the results": [leaderboard.compare, report.report, sample.sample, sample.save],
    "More experiments": [tune.tune, sweep.sweep, score.score, collect.collect, controls.controls],
    "Share results": [submission.submit, submission.verify, exchange.export, exchange.import_],
    "Setup and upkeep": [listing.list_, doctor.doctor, remove.remove, gc.gc],
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)
app.add_typer(data.app, name="data", rich_help_panel=_FIRST)
app.add_typer(plugin.app, name="plugin", rich_help_panel=_FIRST)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"garbench {garbench.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


class _Warnings(logging.Handler):
    """Prints each warning once, to whatever standard error is at the time."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.seen:
            self.seen.add(message)
            print(f"Warning: {message}", file=sys.stderr)


def _plugin_fault(error: BaseException) -> str | None:
    if "garbench.interfaces.plugin" not in sys.modules:  # as after --help
        return None
    from garbench.interfaces.faults import find_fault

    return fault.message(error) if (fault := find_fault(error)) else None


def _way_out(error: BaseException) -> str:
    from garbench.storage.workspace import MARKER

    folders = Path(str(getattr(error, "filename", ""))).parents
    if not any(os.access(folder / MARKER, os.F_OK) for folder in folders):
        return ""
    if (code := getattr(error, "errno", None)) in (errno.ENOSPC, errno.EDQUOT):
        return " Make room, as with `garbench gc`, and repeat the command."
    return " Name a writable --workspace." * (code in (errno.EACCES, errno.EPERM, errno.EROFS))


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # The libraries make a million lasting objects, which Python would scan again and again.
        collector.set_threshold(100_000, 10, 10)
        atexit.register(collector.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows gives a pipe or a file its legacy code page, which has no arrows.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    handler = _Warnings()
    log.addHandler(handler)
    # A scheduler's SIGTERM gets the same tidy end as Ctrl-C.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(arguments, prog_name="garbench")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except BaseException as error:
        if not disk_fault(error) and (fault := _plugin_fault(error)):
            print(f"Error: {fault}", file=sys.stderr)
            sys.exit(1)
        if not (disk_fault(error) or isinstance(error, OSError)):
            raise
        print(f"Error: {disk_fault(error) or describe(error)}{_way_out(error)}", file=sys.stderr)
        sys.exit(2)
    finally:
        signal.signal(signal.SIGTERM, before)
        log.removeHandler(handler)
