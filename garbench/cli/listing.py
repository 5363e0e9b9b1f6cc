"""`garbench list`."""

import inspect
import json
from typing import Annotated, Any

from typer import Argument

from garbench.cli import flags
from garbench.cli.output import print_records
from garbench.core.errors import unknown


def list_(
    which: Annotated[
        str | None, Argument(help="A kind, such as method; or a name, to explain its options.")
    ] = None,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Show each plugin, its options and the package that it came from."""
    records = _records()
    chosen = [r for r in records if which in (None, r["kind"], f"{r['kind']}s", r["name"])]
    if not chosen:
        known = {r[field] for r in records for field in ("kind", "name")}
        raise unknown("kind or plugin", which or "", known)
    if form == flags.Form.JSON:
        print_records(chosen, form)
    elif all(record["name"] == which for record in chosen):
        for record in chosen:
            rows = [{"option": name, **facts} for name, facts in record["options"].items()]
            rows = [{**row, "default": json.dumps(row["default"])} for row in rows]
            title = "{name} ({kind}, {package}): {summary}".format(**record)
            print_records(rows or [{"option": "none"}], form, title)
    else:
        print_records([{**r, "options": _defaults(r["options"])} for r in chosen], form)


def _defaults(options: dict[str, dict[str, Any]]) -> str:
    return " ".join(f"{k}={json.dumps(v['default'])}".replace('"', "") for k, v in options.items())


def _records() -> list[dict[str, Any]]:
    from pydantic_core import to_jsonable_python

    from garbench.interfaces.options import search_space
    from garbench.planning.registry import installed
    from garbench.storage.keys.versions import declared_version

    registry = installed()
    records = []
    for kind, plugins in registry.plugins.items():
        for name, plugin in sorted(plugins.items()):
            space = search_space(plugin.Options)
            options = {
                option: {
                    "default": None
                    if field.is_required()
                    else to_jsonable_python(field.get_default(call_default_factory=True)),
                    "search": str(space.get(option, "")),
                    "limit": next((m.le for m in field.metadata if hasattr(m, "le")), None),
                    "help": " ".join((field.description or "").split()),
                }
                for option, field in plugin.Options.model_fields.items()
            }
            records.append(
                {
                    "kind": kind,
                    "name": name,
                    "version": declared_version(plugin),
                    "package": registry.package(plugin),
                    "summary": inspect.cleandoc(plugin.__doc__ or "").partition("\n")[0],
                    "options": options,
                }
            )
    return records
