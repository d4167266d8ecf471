"""From a device's own ticks and units to seconds and SI."""
