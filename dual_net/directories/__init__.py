"""The directories that hold networks: what a path is, and which code it may run."""
