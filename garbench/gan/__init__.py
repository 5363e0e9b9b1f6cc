"""The adversarial training that GAN methods share, so that each gets the same care."""
