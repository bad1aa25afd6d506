"""Finished logs through the engine, as fast as they can be read."""
