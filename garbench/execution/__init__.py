"""Running jobs. They emit events and return a Result, and know nothing of who listens."""
