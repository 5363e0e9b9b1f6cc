"""What the methods of one seed learn from. With `--votes`, each seed has a draw of its own."""

from dataclasses import dataclass, replace

from torch import Tensor

from garbench.interfaces.corpus import Corpus, Part
from garbench.interfaces.lists import Lists
from garbench.planning.datasets import Goal
from garbench.planning.plan import Plan
from garbench.protocol.rankers import Fitting
from garbench.protocol.split import true_pairs

UNNAMED = "preferred"
POSSIBLE_VOTES = 20_000  # where labels or scores stand in for voters


@dataclass(frozen=True)
class Draw:
    seed: int | None
    """None, if every seed has the same."""
    collected: dict[str, Lists]
    """By attribute, in the direction of `told`."""
    fittings: dict[tuple[str, str], Fitting]
    """By role and attribute. Only the proxies differ between a task's draws."""


def is_secret(plan: Plan) -> bool:
    """Whether the votes alone tell methods what is asked for, and in which direction."""
    return bool(plan.spec.votes) and len(plan.goals) == 1


def told(plan: Plan) -> tuple[Goal, ...]:
    """The goals as methods and proxies get them. A secret one's votes are reversed beforehand."""
    return (Goal(UNNAMED, plan.goals[0].attribute, False),) if is_secret(plan) else plan.goals


def in_neutral_order(items: Tensor) -> Tensor:
    """Sorted by their images. A file's order may follow its winners, and so show a reversal."""
    _, places = items.sort(1).values.unique(dim=0, return_inverse=True)
    return items[places.argsort(stable=True)]


def with_votes(train: Corpus) -> Corpus:
    """Where nobody compared the images, a vote is a pair that their labels or scores order."""
    voted = {
        name: replace(
            known, comparisons=Lists(true_pairs(train, name, Part.TRAIN, most=POSSIBLE_VOTES))
        )
        for name, known in train.attributes.items()
        if known.comparisons is None
    }
    return replace(train, attributes={**train.attributes, **voted})
