"""Requests to sessions. No I/O and no clock."""
