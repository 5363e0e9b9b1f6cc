"""The largest sizes that garbench takes, from flags and from files. docs/limits.md lists them."""

SAMPLES = 1_000_000  # also of the images in a folder; sampled files have six digits
STEPS = 100_000_000
QUERIES = 2**62
BATCH_SIZE = 65_536
SEEDS, SEED = 1_000, 2**63 - 1
TRIALS = 100_000
CLASSES = 100_000
BASE_SIDE = 1_024  # of a pretrained base's images
SIDE = 4_096
WORKERS = 1_024  # jobs at once, and threads for each
SUITE_TASKS = 10_000
IMPORT_BYTES = 2**32
