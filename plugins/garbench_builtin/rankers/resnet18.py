"""The default judge of collected comparisons."""

from pydantic import Field

from garbench_builtin.rankers.shared.fine_tuned import FineTuned


class Resnet18(FineTuned):
    """ImageNet's ResNet-18, fine-tuned on comparisons."""

    name = "resnet18"
    version = 1
    model = "resnet18.a1_in1k"

    class Options(FineTuned.Options):
        steps: int = Field(400, ge=1, le=10_000_000)
        """Updates of the network."""
        rate: float = Field(2e-3, gt=0)
        """AdamW's peak learning rate."""

    presets = {
        "smoke": {"steps": 10, "batch_size": 8, "size": 32, "pretrained": False},
        "paper": {"steps": 2000, "size": 128},
    }
