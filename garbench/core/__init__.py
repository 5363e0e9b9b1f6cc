"""What every other layer needs: errors, images, seeds and hashes."""
