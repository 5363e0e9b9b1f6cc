"""What to tell a user whose encoder cannot be had. garbench never substitutes one by itself."""

WAY_OUT = (
    "Name a weights file with --set encoder.weights=FILE, or choose another encoder: "
    "--encoder random-conv needs no download."
)
