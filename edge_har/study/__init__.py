"""Many recordings at once. Each becomes the log of a run on it, so `summary` adds both up in one way."""
