"""Searches methods' options with Optuna. Trials are scored by the validator, never the judge."""
