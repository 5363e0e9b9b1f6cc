"""The fair-comparison protocol: one split, three rankers, and the same Task for every method."""
