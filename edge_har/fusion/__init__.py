"""One answer from several sensors on one body."""
