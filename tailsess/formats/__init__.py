"""Bytes to requests. No I/O and no clock."""
