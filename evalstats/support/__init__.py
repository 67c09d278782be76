"""What every stage needs: errors, limits, wording and progress."""
