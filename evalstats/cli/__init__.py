"""The evalstats command."""
