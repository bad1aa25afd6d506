"""One typed schema behind the TOML file, the flags and the environment."""
