"""Tables, prose and plots. Nothing here computes a statistic."""
