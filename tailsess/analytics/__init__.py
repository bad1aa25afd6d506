"""Figures drawn from requests and sessions. No I/O and no clock."""
