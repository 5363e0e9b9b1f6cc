"""The mix of classes that a generator draws (the paper's Figures 3 to 5)."""

from itertools import zip_longest

from garbench import Evaluation, Metric, Setting

SAMPLES = 10_000  # keeps sampling error in the distance near 0.01


class Shares(Metric):
    """The share of samples in each class, best class first: share/0, share/1 and so on."""

    name = "shares"
    version = 1
    default, order = True, 7
    direction = {}
    per_attribute = True

    def unsupported(self, setting: Setting) -> str | None:
        return None if setting.classes else "it needs class labels, bins or --target-shares"

    def compute(self, evaluation: Evaluation) -> dict[str, float]:
        return {f"share/{rank}": share for rank, share in enumerate(_shares(evaluation))}


class ClassTv(Metric):
    """The total variation between the generated class shares and --target-shares."""

    name = "class_tv"
    display_name = "Class TV"
    version = 1
    default, order = True, 6
    role = "mix"
    direction = {"class_tv": "lower"}
    per_attribute = True

    def unsupported(self, setting: Setting) -> str | None:
        return None if setting.target_shares else "it needs --target-shares"

    def compute(self, evaluation: Evaluation) -> dict[str, float]:
        pairs = zip_longest(
            _shares(evaluation), evaluation.setting.target_shares or (), fillvalue=0
        )
        distance = sum(abs(share - target) for share, target in pairs) / 2
        return {"class_tv": distance, **Shares(self.options).compute(evaluation)}


def _shares(evaluation: Evaluation) -> list[float]:
    setting = evaluation.setting
    ranks = evaluation.at_least(SAMPLES if setting.target_shares else 0).ranks
    return (ranks.bincount(minlength=setting.classes or 0).double() / len(ranks)).tolist()
