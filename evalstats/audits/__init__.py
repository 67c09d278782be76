"""What follows from the figures printed in a paper."""
