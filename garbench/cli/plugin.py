"""`garbench plugin`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(help="Start a method of your own, and check it.", no_args_is_help=True)


@app.command()
def new(
    name: Annotated[str, Argument(help="The method's name, such as my-method.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to create. Default: ./NAME.")
    ] = None,
    aligner: Annotated[
        bool, Option("--aligner", help="A method that tunes a base's flow, in place of a GAN.")
    ] = False,
) -> None:
    """Write an installable package with a working method and its test."""
    from garbench.authoring.scaffold import run_flags, write_package

    folder = out or Path(name)
    method_file = write_package(name, folder, aligner)
    print(f"Wrote {folder}. The method is in {method_file}. Next:\n")
    print(f"  pip install -e {shlex.quote(str(folder.resolve()))}")
    print(f"  garbench plugin check {name}")
    print(f"  garbench run --methods {name} --preset smoke{run_flags(aligner)}")


@app.command()
def check(
    name: Annotated[str, Argument(help="An installed method.")],
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="K=V", help="An option of the method's. Repeatable."),
    ] = None,
) -> None:
    """Check a method against the contract that the built-in ones pass, and say what to fix."""
    from garbench.authoring.contract import ContractError, check_method
    from garbench.planning.spec import Spec

    given = Spec.parse(set=settings).set
    options = {k.removeprefix(f"{name}.").removeprefix("method."): v for k, v in given.items()}
    try:
        advice = check_method(name, **options)
    except ContractError as error:
        print(error)
        raise typer.Exit(1) from None
    print(
        f"{name} passes: shapes and range, finite losses, same seed gives same samples, "
        "exact resume, stored weights, devices."
    )
    for line in advice:
        print(f"Advice: {line}", file=sys.stderr)
