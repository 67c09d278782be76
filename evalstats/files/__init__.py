"""Files to columns of text, and text to numbers and labels."""
