"""Tiny pipelines that take prompts, with random weights and a tokenizer of single letters."""

import string

import diffusers
import torch
import transformers

from own_model import pipelines

SD_BETAS = {"beta_start": 0.00085, "beta_end": 0.012, "beta_schedule": "scaled_linear"}


def tokenizer(length=12):
    letters = string.ascii_lowercase + string.digits
    tokens = ["<|startoftext|>", *letters, *(f"{each}</w>" for each in letters), "<|endoftext|>"]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    return transformers.CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=length)


def clip(kind=transformers.CLIPTextModel, width=8, **more):
    small = {"intermediate_size": width, "num_hidden_layers": 2, "num_attention_heads": 2}
    tokens = {"vocab_size": 74, "bos_token_id": 0, "eos_token_id": 73, "pad_token_id": 73}
    config = transformers.CLIPTextConfig(
        hidden_size=width, projection_dim=8, **small | tokens | more
    )
    return kind(config).eval()


def stable_diffusion(second=False):
    """1.x as it is published, with PNDM; or 2.x, which predicts v and projects linearly."""
    unet = diffusers.UNet2DConditionModel(
        8,
        3,
        3,
        down_block_types=["CrossAttnDownBlock2D"],
        up_block_types=["UpBlock2D"],
        mid_block_type=None,
        block_out_channels=[8],
        layers_per_block=1,
        norm_num_groups=2,
        cross_attention_dim=8,
        attention_head_dim=2,
        use_linear_projection=second,
    )
    settings = SD_BETAS | {"steps_offset": 1, "set_alpha_to_one": False}
    scheduler = (
        diffusers.DDIMScheduler(prediction_type="v_prediction", clip_sample=False, **settings)
        if second
        else diffusers.PNDMScheduler(skip_prk_steps=True, **settings)
    )
    vae = pipelines.autoencoder("AutoencoderKL")
    return diffusers.StableDiffusionPipeline(
        vae, clip(), tokenizer(), unet, scheduler, None, None, requires_safety_checker=False
    )


def stable_diffusion_3(and_a_half=False):
    """3 without its T5; or 3.5, with one, normalised attention and a layer that attends twice."""
    later = {"qk_norm": "rms_norm", "dual_attention_layers": (0,)} if and_a_half else {}
    transformer = diffusers.SD3Transformer2DModel(
        sample_size=8,
        in_channels=3,
        out_channels=3,
        num_layers=2,
        attention_head_dim=4,
        num_attention_heads=2,
        joint_attention_dim=16,
        caption_projection_dim=8,
        pooled_projection_dim=16,
        pos_embed_max_size=8,
        **later,
    )
    t5 = transformers.T5Config(vocab_size=74, d_model=16, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
    return diffusers.StableDiffusion3Pipeline(
        transformer,
        diffusers.FlowMatchEulerDiscreteScheduler(shift=3),
        pipelines.autoencoder("AutoencoderKL", shift_factor=0.06),
        *(clip(transformers.CLIPTextModelWithProjection), tokenizer()),
        *(clip(transformers.CLIPTextModelWithProjection), tokenizer()),
        *((transformers.T5EncoderModel(t5).eval(), tokenizer()) if and_a_half else (None, None)),
    )


FAMILIES = {
    "sd1": stable_diffusion,
    "sd2": lambda: stable_diffusion(second=True),
    "sd3": stable_diffusion_3,
    "sd3.5": lambda: stable_diffusion_3(and_a_half=True),
    "classes": lambda: diffusers.DDPMPipeline(
        pipelines.unet(num_class_embeds=4), diffusers.DDPMScheduler(prediction_type="v_prediction")
    ),
}


def save(folder, family="sd1", seed=0):
    torch.manual_seed(seed)
    FAMILIES[family]().save_pretrained(folder)
    return folder
