"""One request from plan to board; and reusing, exporting and importing its results."""
