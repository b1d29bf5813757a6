"""From a user's own data to a decision."""
