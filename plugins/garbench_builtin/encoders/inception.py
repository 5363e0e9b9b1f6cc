"""The network behind the literature's FID."""

import io
from pathlib import Path

import torch
from torch import Tensor

import garbench
from garbench import Encoder, InputError, to_uint8
from garbench_builtin.pretrained import ENCODER_WAY_OUT, read_weights, weights_file

BATCH = 32  # at 299 px a larger one takes gigabytes


class Inception(Encoder):
    """torch-fidelity's port of the 2015 TensorFlow Inception-v3, 2,048 features."""

    name = "inception"
    version = 1
    gives_fid = True

    class Options(garbench.Options):
        weights: Path | None = None
        """torch-fidelity's weights-inception-2015-12-05-6726825d.pth, in place of the download."""

    def __init__(self, options: Options) -> None:
        from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

        super().__init__(options)
        named = options.weights and weights_file("", options.weights, ENCODER_WAY_OUT)
        # torch-fidelity would unpickle whatever the file holds, so it gets a copy of the tensors.
        safe_copy = io.BytesIO()
        torch.save(read_weights(named) if named else _download(), safe_copy)
        safe_copy.seek(0)
        try:
            self.network = FeatureExtractorInceptionV3("inception-v3-compat", ["2048"], safe_copy)
        except RuntimeError as error:
            raise InputError(
                f"{named} does not hold torch-fidelity's Inception weights."
            ) from error

    def forward(self, images: Tensor) -> Tensor:
        colour = to_uint8(images).expand(-1, 3, -1, -1).contiguous()
        return torch.cat([self.network(batch)[0] for batch in colour.split(BATCH)])


def _download() -> dict[str, Tensor]:
    from torch_fidelity import feature_extractor_inceptionv3 as source

    try:
        return torch.hub.load_state_dict_from_url(source.URL_INCEPTION_V3, weights_only=True)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"Cannot download Inception from {source.URL_INCEPTION_V3} ({error}). {ENCODER_WAY_OUT}"
        ) from error
