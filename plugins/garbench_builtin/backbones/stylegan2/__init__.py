"""StyleGAN2 with adaptive augmentation (Karras et al. 2020), written from its description."""
