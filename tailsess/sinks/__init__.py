"""Where records go, and in which encoding."""
