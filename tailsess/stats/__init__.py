"""Exact statistics over records that have been written."""
