"""What each metric is, and how it becomes a statistic."""
