"""Results as people see them: boards, figures and pages. It needs no weights and no data."""
