"""A report's page and files."""
