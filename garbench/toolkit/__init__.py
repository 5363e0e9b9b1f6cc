"""Parents and parts for methods, so that each gets the same care."""
