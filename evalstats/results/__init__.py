"""The immutable objects that users receive."""
