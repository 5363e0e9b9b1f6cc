"""The parts of `latent-flow`."""
