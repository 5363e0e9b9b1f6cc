"""MLflow, as a view of the workspace's files."""

import os


def configure_mlflow() -> None:
    """MLflow reads some of these as it is imported, and the others as it works."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    for name, value in {
        "MLFLOW_DISABLE_AGENT_HINT": "1",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_LOGGING_LEVEL": "WARNING",
        "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
        # The default of seven waits for minutes. garbench catches up by itself after an outage.
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
        # A connection kept open would go on writing to a database that has been replaced.
        "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
    }.items():
        os.environ.setdefault(name, value)
