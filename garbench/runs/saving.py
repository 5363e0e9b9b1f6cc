"""Writes a finished run in the form that its base's own library reads."""

from pathlib import Path
from typing import Any

from garbench.core.errors import InputError, writing_to
from garbench.runs.sampler import Sampler, load
from garbench.storage import record
from garbench.storage.rules import WIN_RATE
from garbench.storage.workspace import Workspace


def save(run: Any, out: str | Path, *, overwrite: bool = False, **how: Any) -> Path:
    """Write a run's LoRA or pipeline at its scale, with a card. `how` is as for `load`."""
    folder = Path(out).expanduser()
    if folder.is_dir() and any(folder.iterdir()) and not overwrite:
        raise InputError(f"{folder} is not empty. Choose another --out, or add --overwrite.")
    how.setdefault("device", "cpu")
    sampler = load(run, **how)
    base, flow = sampler.method.task.base, sampler.method.flow_of_samples(None)
    if sampler.conditions:
        raise InputError("A conditional run has a model for each attribute. Run each on its own.")
    if base is None or flow is None:
        raise InputError(
            f"{sampler.name} has no such weights to save: its samples are not those of a tuned "
            "base. `garbench sample` draws them."
        )
    source = getattr(base.options, "source", None)
    if source and Path(source).resolve() == folder.resolve():
        raise InputError(f"{folder} holds the base itself. Choose another --out.")
    with writing_to(folder):
        usage = base.save(flow, folder)
        card = _card(sampler, Workspace.open(how.get("workspace"), create=False))
        (folder / "README.md").write_text(f"{card}\n\n{usage}\n", encoding="utf-8")
    return folder


def _card(sampler: Sampler, workspace: Workspace) -> str:
    lines = [f"# {sampler.name}\n\nThe garbench run {sampler.key}, at scale {sampler.scale:g}.\n"]
    results = record.shown(record.entries(workspace))
    same = [r for r in results if (r.key, r.scale) == (sampler.key, sampler.scale) and not r.error]
    for result in same[-1:]:
        board, values = result.board, result.values
        lines += [f"- Base: {board.base_name}", f"- Reward: {board.attr}"]
        lines += [f"- Judge: {board.options['judge']['name']}", f"- Board: {board.title}"]
        measured = {"Drift, in nats": board.drift, "Win rate": WIN_RATE}
        lines += [f"- {what}: {values[k]:.3f}" for what, k in measured.items() if k in values]
        lines += [f"- Flagged: {flag}" for flag in result.flags]
        lines += [f"- {doubt}" for doubt in board.doubts + result.warnings]
    return "\n".join(lines + ["No board has measured it at this scale."] * (not same))
