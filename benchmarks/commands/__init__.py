"""Time and memory of the other commands and the Python API, on a small and a large input."""
