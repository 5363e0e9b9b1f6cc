import pytest
import torch
import torch.nn.functional as F

from garbench import InputError, PlainGan, Shape, Task
from garbench_builtin.backbones.stylegan2.augmentation import AdaptiveAugmentation, Lots, recolour
from garbench_builtin.backbones.stylegan2.critic import with_deviation
from garbench_builtin.backbones.stylegan2.layers import StyledConv, downsample, upsample
from garbench_builtin.backbones.stylegan2_ada import StyleGan2Ada

SMALL = Shape(3, 16, 16)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def backbone(shape=SMALL, **options):
    return StyleGan2Ada(StyleGan2Ada.Options(**StyleGan2Ada.presets["smoke"], **options), shape)


def gan(networks, **options):
    task = Task(
        pool=torch.full((8, *SMALL), 255, dtype=torch.uint8),
        proxy_scores=torch.zeros(8, 1),
        lists=torch.arange(8).view(4, 2),
        list_groups=torch.zeros(4, dtype=torch.long),
        groups=("any",),
        conditional=False,
        classes=None,
        proxies=[],
        backbone=networks,
        steps=10,
        batch_size=6,
        ema=0.9,
        preferred_fraction=0.5,
    )
    return PlainGan(PlainGan.Options(**{**networks.method_defaults(), **options}), task)


@pytest.mark.parametrize("side", [16, 28, 32, 64])
@pytest.mark.parametrize(("channels", "count"), [(1, 1), (3, 5)])
def test_every_size_and_batch_size_fits(side, channels, count):
    networks = backbone(Shape(channels, side, side), p=0.5)
    generator = networks.generator(code_size=2)
    images = generator(torch.randn(count, generator.noise_size + 2))
    scores = networks.critic(outputs=3)(images)
    assert (images.shape, scores.shape) == ((count, channels, side, side), (count, 3))
    assert scores.isfinite().all()


@pytest.mark.parametrize("shape", [Shape(3, 24, 24), Shape(3, 32, 64)])
def test_other_sizes_are_refused(shape):
    with pytest.raises(InputError, match="square images of 16, 28, 32, 64 px"):
        backbone(shape)


def test_the_paper_preset_has_the_originals_widths():
    options = StyleGan2Ada.Options(**StyleGan2Ada.presets["paper"])
    assert StyleGan2Ada(options, Shape(3, 64, 64)).widths == [512, 512, 512, 512, 256]


def test_modulation_equals_scaling_and_normalising_each_images_weights():
    layer, x, style = StyledConv(4, 6, 8), torch.randn(2, 4, 5, 5), torch.randn(2, 8)
    weight = layer.weight * (layer.affine(style)[1] + 1)[:, None, None]
    expected = F.leaky_relu(F.conv2d(x[1], F.normalize(weight, dim=(1, 2, 3)), padding=1), 0.2)
    torch.testing.assert_close(layer(x, style)[1], 2**0.5 * expected)


def test_resampling_uses_the_filter_1331():
    taps = torch.tensor([1.0, 3, 3, 1])
    kernel, x = taps.outer(taps)[None, None], torch.randn(1, 1, 8, 8)
    torch.testing.assert_close(downsample(x), F.conv2d(x, kernel / 64, stride=2, padding=1))
    inside = F.conv_transpose2d(x, kernel / 16, stride=2, padding=2)
    torch.testing.assert_close(upsample(x)[..., 1:-1, 1:-1], inside)


def test_the_deviation_is_taken_within_a_rank():
    winners_and_losers = torch.tensor([1.0, -1.0]).repeat(8).view(16, 1, 1, 1)
    assert with_deviation(winners_and_losers)[:, 1].max() < 1e-3
    assert with_deviation(winners_and_losers[:4])[:, 1].flatten().tolist() == [1, 1, 1, 1]


def test_reals_do_not_affect_the_scores_of_fakes():
    critic, (reals, others, fakes) = backbone().critic(), torch.randn(3, 4, *SMALL)
    assert critic.contrast(reals, fakes)[1].equal(critic.contrast(others, fakes)[1])


def test_augmentation_is_off_at_zero_and_in_eval_mode():
    images = torch.randn(64, *SMALL)
    torch.testing.assert_close(AdaptiveAugmentation(0.0, None, 1)(images), images)
    often = AdaptiveAugmentation(0.8, None, 1)
    assert (often(images) - images).abs().mean((1, 2, 3)).min() > 0.1
    assert often.eval()(images).equal(images)


def test_grey_stays_grey_whatever_the_hue():
    pixels = recolour(torch.rand(32, 1, 1).expand(-1, -1, 3), Lots(32, torch.tensor(1.0)))
    assert pixels.std(2).max() < 1e-5


def test_augmentation_has_a_second_derivative():
    augment, images = AdaptiveAugmentation(0.8, None, 1), torch.randn(4, *SMALL).requires_grad_()

    def gradient(at):
        torch.manual_seed(1)
        return torch.autograd.grad(augment(at).square().sum(), at, create_graph=True)[0]

    # The loss is quadratic, so its Hessian times a direction is its gradient there, less that at 0.
    direction, zero = torch.randn_like(images).requires_grad_(), 0 * images
    [curvature] = torch.autograd.grad(gradient(images), images, direction.detach())
    torch.testing.assert_close(
        curvature, gradient(direction) - gradient(zero), atol=1e-3, rtol=1e-3
    )


@pytest.mark.parametrize("level", [-100.0, 100.0])
def test_p_follows_the_reals_lead_at_any_level_and_within_bounds(level):
    critic, fake, seen = backbone(ramp_images=10).critic(), torch.full((3,), level), []
    for lead in (1, 1, 1, -1, -1, -1):
        critic.observe(fake + lead, fake)
        seen.append(critic.state_dict()["augment.p"].item())
    assert seen == pytest.approx([0.3, 0.6, 0.8, 0.5, 0.2, 0])


def test_p_is_fixed_without_a_target():
    critic = backbone(p=0.25, target=None, ramp_images=10).critic()
    critic.observe(torch.ones(3), torch.zeros(3))
    assert critic.augment.p == 0.25


def test_training_raises_p_when_the_critic_wins():
    method = gan(backbone(ramp_images=6_000))
    for _ in range(10):
        method.step()
    assert 0 < method.critic.augment.p <= 0.0101


@pytest.mark.parametrize("penalty", ["r1", "gp"])
def test_a_step_never_reads_a_value_from_the_device(penalty, monkeypatch):
    # Adam reads its rate on the host, except on CUDA.
    monkeypatch.setattr(PlainGan, "adam", lambda self, weights, *_: torch.optim.SGD(weights))
    with torch.device("meta"):
        method = gan(backbone(p=0.5), penalty=penalty)
    assert {loss.device.type for loss in method.step().values()} == {"meta"}
