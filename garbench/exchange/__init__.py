"""Files that carry results, and the rankers behind them, from one workspace to another."""
