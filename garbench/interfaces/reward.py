"""The Reward interface."""

from typing import Any

from garbench.interfaces.ranker import Evidence, Ranker


class Reward(Ranker):
    """A ranker that is given, and learns nothing. Write `forward`, and load weights in `fetch`.

    As `--reward` it is the proxy, and its scores are the attribute. `--reward NAME:TEXT` gives the
    text to its option `source`.
    """

    @classmethod
    def attribute(cls, options: Any) -> str:
        """What boards call the property that it scores."""
        return cls.name

    def fit(self, evidence: Evidence) -> None:
        self.fetch()
