import pytest
import timm
import torch
import torch_fidelity

from controls import measure
from garbench import InputError, Shape, Subject, to_float
from prepared_tasks import preparation_for, prepared_for
from tasks import choose, random_inception_weights

pytestmark = pytest.mark.slow


class AsDataset(torch.utils.data.Dataset):
    def __init__(self, images):
        self.images = images.expand(-1, 3, -1, -1).contiguous()

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        return self.images[index]


def test_the_inception_path_equals_torch_fidelity(tmp_path):
    random_inception = random_inception_weights(tmp_path)
    settings = {"encoder.weights": str(random_inception)}
    prepared = prepared_for(tmp_path / "workspace", encoder="inception", set=settings)
    samples = torch.cat([prepared.setup.real_top[None][:6], prepared.task.images[1:7]])
    ours, _ = measure(samples, prepared, ("fid", "kid", "precision", "recall"))
    theirs = torch_fidelity.calculate_metrics(
        input1=AsDataset(samples),
        input2=AsDataset(prepared.setup.references[None].images),
        **dict.fromkeys(("fid", "kid", "prc", "save_cpu_ram"), True),
        **dict.fromkeys(("cuda", "cache", "verbose"), False),
        kid_subset_size=12,
        feature_extractor="inception-v3-compat",
        feature_extractor_weights_path=str(random_inception),
    )
    assert ours["fid"] > 0
    assert ours == pytest.approx(
        {
            "fid": theirs["frechet_inception_distance"],
            "kid": theirs["kernel_inception_distance_mean"],
            "precision": theirs["precision"],
            "recall": theirs["recall"],
        },
        rel=1e-3,
    )


def test_only_inception_gives_fid(tmp_path):
    assert "fid" not in [metric.name for metric in preparation_for(tmp_path).metrics]
    with pytest.raises(InputError, match="needs --encoder inception"):
        preparation_for(tmp_path, metrics="fid")


@pytest.mark.parametrize("encoder", ["inception", "dinov2", "resnet18"])
def test_an_encoder_that_cannot_be_had_stops_the_run_before_training(
    encoder, cli, tmp_path, monkeypatch
):
    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setattr("torch.hub.load_state_dict_from_url", offline)
    ended = cli("run", "--encoder", encoder, "--workspace", tmp_path)
    assert ended.status == 2
    assert "--set encoder.weights=FILE" in ended.err
    assert "--encoder random-conv" in ended.err
    assert not (tmp_path / "rankers").exists()


@pytest.mark.parametrize("encoder", ["inception", "resnet18"])
def test_a_weights_file_is_never_unpickled(encoder, tmp_path):
    marker = tmp_path / "unpickled"

    class Payload:
        def __reduce__(self):
            return marker.touch, ()

    torch.save({"weight": Payload()}, tmp_path / "weights.pth")
    choice = choose("encoder", encoder, weights=tmp_path / "weights.pth")
    with pytest.raises(InputError, match="not a file of weights"):
        choice.plugin(choice.options)
    assert not marker.exists()


@pytest.mark.parametrize(
    "name",
    [
        "random-conv",
        *(pytest.param(n, marks=pytest.mark.pretrained) for n in ("dinov2", "resnet18")),
    ],
)
def test_features_tell_the_digits_apart(name, digits):
    choice, real = choose("encoder", name), digits.setup.real
    with torch.no_grad():
        features = choice.plugin(choice.options).eval()(to_float(real.images[:150]))
    nearest = torch.cdist(features, features).fill_diagonal_(torch.inf).argmin(1)
    assert (real.labels[nearest] == real.labels[:150]).float().mean() > 0.4  # chance is 0.1


@pytest.mark.pretrained
@pytest.mark.parametrize("size", [56, 224, 518])
def test_dinov2_gives_timms_features(size):
    choice = choose("encoder", "dinov2", size=size)
    ours = choice.plugin(choice.options).eval()
    theirs = timm.create_model("vit_small_patch14_dinov2", num_classes=0, dynamic_img_size=True)
    theirs.eval().load_state_dict(ours.network.state_dict())
    images = torch.rand(2, 3, 32, 32, generator=torch.Generator().manual_seed(0)) * 2 - 1
    with torch.no_grad():
        torch.testing.assert_close(ours(images), theirs(ours.prepare(images)), atol=1e-4, rtol=0)


def test_vgg16_scores_small_images_and_asks_for_its_weights(tmp_path):
    choice = choose("ranker", "vgg16", weights=tmp_path / "absent.pth")
    with torch.device("meta"):  # 134 million weights
        ranker = choice.plugin(choice.options, Subject(shape=Shape(3, 32, 32), attribute="open"))
        assert ranker(torch.zeros(2, 3, 32, 32)).shape == (2,)
    with pytest.raises(InputError, match="no weights file"):
        ranker.fetch()
