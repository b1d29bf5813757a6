"""What an experiment gives back, and its statistics."""
