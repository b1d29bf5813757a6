"""The live agent, and the loop that trains it."""
