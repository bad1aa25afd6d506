"""The session rule language. No I/O and no clock."""
