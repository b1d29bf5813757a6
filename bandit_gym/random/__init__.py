"""Random numbers that are the same in NumPy and in compiled code."""
