"""What garbench keeps on disk, and the keys that it is kept under."""
