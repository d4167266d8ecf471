"""Running unattended, under systemd."""
