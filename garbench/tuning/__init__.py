"""Searches methods' options with Optuna. Trials are scored by the validator, never the judge."""

import garbench.tracking  # noqa: F401 (turns MLflow's telemetry off before anything imports it)
