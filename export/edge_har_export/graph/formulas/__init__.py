"""Larger operations, written in primitives, for both readers. What they cannot do is NotImplementedError."""
