"""The public calls: validate, count, infer and build a result."""
