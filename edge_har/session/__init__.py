"""A run: its settings, its loop, and what can be asked of it while it goes."""
