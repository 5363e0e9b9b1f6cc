"""Whether a plan is on an official task, and which of the shipped rankers serve it."""

from functools import partial
from pathlib import Path
from typing import Any

from garbench.core.digest import digest
from garbench.interfaces.corpus import Corpus
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.lists import Lists
from garbench.planning.choice import Choice
from garbench.planning.plan import Plan
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.official_data import data_difference, is_official, spoken
from garbench.storage.keys.versions import HARNESS, declared_version
from garbench.storage.official import OfficialTasks


class Standing:
    """How a plan stands to its dataset's official tasks."""

    def __init__(self, plan: Plan, corpus: Corpus, encoder: FrozenNetwork[Encoder] | None) -> None:
        of, spec = partial(OfficialTasks.of, plan.dataset.plugin), plan.spec
        base = plan.base.name if plan.base else None
        self.plan, self.tasks = plan, of(base, spec.votes) or of(base) or of()
        self.base_file = plan.borrowed.file if plan.borrowed else None
        """The shipped base, if it is the plan's."""
        self.departures: list[str] = []
        """Each term that takes it off the official board."""
        self._shipped: list[str] = []
        if (tasks := self.tasks) is None:
            self.departures = [f"{plan.dataset_name} has no official task"]
        elif plan.spec.preset != (preset := tasks.terms["--preset"]):
            # Other presets have rankers of their own.
            self.departures = [f"--preset {plan.spec.preset} (official: {preset})"]
        elif difference := data_difference(tasks, corpus):
            self.departures = [f"the data of {plan.dataset.label} differs in this: {difference}"]
        else:
            self._compare(tasks)
            if encoder and not (self.departures or is_official(encoder, tasks, corpus)):
                self.departures = ["the encoder's weights are not the official ones"]

    def shipped(self, role: str, attribute: str, collected: Lists | None) -> Path | None:
        """The shipped ranker for a role, if it learned from what this plan's would."""
        if not self.tasks or ("proxy" if role == "proxy" else "judge") not in self._shipped:
            return None
        if collected is None:
            return self.tasks.ranker(role, attribute)
        if self.plan.spec.votes:
            name = self.tasks.draws.get(digest(collected.items))
            return self.tasks.ranker(role, name) if name else None
        other_pairs = digest(collected.items) != self.tasks.proxy_pairs[attribute]
        return None if self.departures and other_pairs else self.tasks.ranker(role, attribute)

    def _compare(self, tasks: OfficialTasks) -> None:
        plan, own = self.plan, terms(self.plan)
        if len(plan.goals) > 1 or plan.goals[0].name not in tasks.boards:
            named = ",".join(goal.name for goal in plan.goals)
            self.departures.append(f"--attr {named} (official: {' or '.join(tasks.boards)})")
        for choice in (plan.proxy, plan.judge):
            role = choice.role
            if getattr(plan.spec, role) or choice.name != tasks.replaces[role] or choice.overrides:
                self.departures.append(f"--{role} {choice.label} (official: the shipped one)")
            else:
                self._shipped.append(role)
        if plan.borrowed and tasks.base:
            self.departures.append(f"--base {plan.base_name} (official: {tasks.base})")
        elif plan.base and tasks.base and plan.base.overrides:
            self.departures.append(f"--base {plan.base.label} (official: the shipped one)")
        elif plan.base and tasks.base:
            self.base_file = tasks.base_file
        elif plan.base:  # which changes most other terms too
            self.departures.append(f"no {plan.base.name} is shipped for {plan.dataset_name}")
            return
        differing = [name for name in own | tasks.terms if own.get(name) != tasks.terms.get(name)]
        for name in differing:
            role, dot, _ = name.partition(".")
            if not (dot and f"--{role}" in differing):  # another plugin has other options, too
                found, expected = spoken(own.get(name)), spoken(tasks.terms.get(name))
                self.departures.append(f"{name} {found} (official: {expected})")


def terms(plan: Plan) -> dict[str, Any]:
    """Whatever a board depends on besides its data and rankers, named as a user would set it."""
    spec, budget = plan.spec, ("steps", "samples", "batch_size", "ema", "preferred_fraction")
    found = {
        "--preset": spec.preset,
        "--precision": spec.precision,
        "--queries": spec.queries,
        "--votes": spec.votes,
        "--target-shares": spec.target_shares,
        **{f"--{name.replace('_', '-')}": getattr(plan, name) for name in budget},
        "protocol version": HARNESS["protocol"],
    }
    choices: tuple[Choice[Any], ...] = (plan.preferences, plan.backbone, plan.encoder)
    for choice in choices:
        found[f"--{choice.role}"] = choice.name
        found[f"{choice.role}.version"] = declared_version(choice.plugin)
        for option, value in choice.keyed.items():
            if not isinstance(getattr(choice.options, option), Path):  # judged by what it holds
                found[f"{choice.role}.{option}"] = value
    return found
