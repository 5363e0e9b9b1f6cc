"""The plans of a suite mostly differ in a method's options alone. They share the rest."""

from typing import Any

from garbench.core.digest import digest
from garbench.planning.choice import Choice
from garbench.planning.datasets import BaseSamples
from garbench.planning.plan import Plan


def shared_choices(plan: Plan) -> list[Choice[Any]]:
    """Every plugin but the methods."""
    networks: list[Choice[Any]] = [plan.proxy, plan.judge, plan.encoder, plan.backbone]
    networks += [plan.base] if plan.base else []
    return [plan.dataset, plan.preferences, *networks, *plan.metrics]


def terms_of(plan: Plan) -> str:
    """Equal for plans that can use the same PreparedTask."""
    return digest(
        plan.spec.model_dump(exclude={"methods", "seeds", "set", "tuned", "trials", "drift"}),
        [choice.identity for choice in shared_choices(plan)],
    )


def share_images(plan: Plan, loaded: dict[str, Plan]) -> Plan:
    """Load each dataset once, however many plans name it. `loaded` notes which plan did."""
    source = digest(plan.dataset.identity, plan.spec.dataset, plan.spec.comparisons)
    if plan.dataset.plugin is not BaseSamples:
        vars(plan)["corpus"] = loaded.setdefault(source, plan).corpus  # fills a cached_property
    return plan
