"""Tables of results that were saved from folds, seeds or data sets."""
