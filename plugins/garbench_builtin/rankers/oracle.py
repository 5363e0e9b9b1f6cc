"""The exact judge of the `shapes` dataset."""

from torch import Tensor

from garbench import Evidence, InputError, Options, Ranker, Subject
from garbench_builtin.datasets.shapes import MEASURES


class Oracle(Ranker):
    """Measures an attribute of `shapes` exactly, from the pixels. It learns nothing."""

    name = "oracle"
    version = 1
    privileged = True

    def __init__(self, options: Options, subject: Subject) -> None:
        super().__init__(options, subject)
        if subject.attribute not in MEASURES or subject.shape.channels != 3:
            raise InputError(
                f"The oracle measures {', '.join(MEASURES)} in the colour images of the dataset "
                f"shapes. Choose another judge for {subject.attribute!r}."
            )

    def fit(self, evidence: Evidence) -> None:
        pass

    def forward(self, images: Tensor) -> Tensor:
        return MEASURES[self.subject.attribute](images)
