"""`garbench leaderboard` and `garbench compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from garbench.cli import flags, recorded
from garbench.cli.flags import Form
from garbench.cli.output import print_boards, print_cells, print_records
from garbench.cli.recorded import Names
from garbench.core.errors import InputError

if TYPE_CHECKING:
    from garbench.reporting.boards.leaderboard import Leaderboard


def _boards(
    which: flags.Given, published: bool | None, workspace: Path | None, form: Form
) -> list["Leaderboard"]:
    from garbench.runs.recorded_boards import recorded_boards

    published = published if "benchmark" in which else form.published(published)
    return recorded_boards(workspace, published, **which)


def _for_paper(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="With --format latex")


@flags.with_flags(which=recorded.BOARDS)
def leaderboard(
    which: flags.Given,
    rows: recorded.Rows = None,
    columns: Annotated[
        Names, Option(metavar="A,B", help="These metrics, in place of preference and quality.")
    ] = None,
    published: flags.Published = None,
    wide: flags.Wide = False,
    workspace: flags.WorkspaceDir = None,
    form: flags.Format = Form.TABLE,
    rename: Annotated[Names, _for_paper("OLD=NEW", "A name in print. Repeatable.")] = None,
    caption: Annotated[str | None, _for_paper("TEXT", "The table's caption.")] = None,
    label: Annotated[str | None, _for_paper("NAME", "The table's label.")] = None,
) -> None:
    """Print the recorded boards, each with every method that was run on it.

    With --published it prints every official board too, and needs no workspace.
    """
    if form != Form.LATEX and (rename or caption or label):
        raise InputError("--rename, --caption and --label go with --format latex.")
    if columns and form in (Form.JSON, Form.CSV):
        raise InputError(f"--format {form} always has every column. Leave out --columns.")

    from garbench.cli.hints import hints
    from garbench.reporting.boards.cells import brief_table
    from garbench.reporting.boards.choosing import narrowed
    from garbench.reporting.boards.formats import document
    from garbench.reporting.boards.paper import Wording, paper_table

    found = _boards(which, published, workspace, form)
    found = narrowed(found, rows or (), columns or ())
    if form == Form.LATEX:
        print(paper_table(found, Wording.read(found, rename or (), caption, label)))
    elif form == Form.MD and columns and not wide:
        print(document([brief_table(each, roomy=True) for each in found], form))
    else:
        print_boards(found, form, wide, hints(found, workspace, wide, after_run=False))


@flags.with_flags(which=recorded.BOARDS)
def compare(
    which: flags.Given,
    rows: Annotated[
        Names, Argument(metavar="[ROW]...", help="Default: each row against the best.")
    ] = None,
    metrics: Annotated[Names, Option(metavar="A,B", help="The metrics to compare on.")] = None,
    published: flags.Published = None,
    workspace: flags.WorkspaceDir = None,
    form: flags.Format = Form.TABLE,
) -> None:
    """Print the differences between rows, and whether each is significant."""
    from garbench.reporting.boards.comparisons import compare_named, comparison_table

    found = _boards({"pool": None} | which, published, workspace, form)
    by_board = compare_named(found, rows or (), metrics or ())
    if form in (Form.JSON, Form.CSV):
        print_records([each.as_json() for own in by_board for each in own], form)
        return
    for own in by_board:
        print_cells(comparison_table(own[0].leaderboard.name, own), form)
