"""Recordings, captures and the exports of apps, as sources."""
