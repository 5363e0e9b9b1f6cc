"""The paper's ranker. It is untried with its pretrained weights."""

from pydantic import Field

from garbench_builtin.rankers.shared.fine_tuned import FineTuned


class Vgg16(FineTuned):
    """ImageNet's VGG16 at 224 px, fine-tuned on comparisons, as in the paper. Needs a GPU."""

    name = "vgg16"
    version = 1
    model = "vgg16.tv_in1k"

    class Options(FineTuned.Options):
        steps: int = Field(3000, ge=1, le=10_000_000)
        """Updates of the network."""
        rate: float = Field(2e-5, gt=0)
        """AdamW's peak learning rate."""
        batch_size: int = Field(16, ge=1, le=65_536)
        """Examples in an update."""
        size: int = Field(224, ge=224, le=1036)
        """The side that images are enlarged to."""
