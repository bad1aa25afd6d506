"""Receiving lines by syslog."""
