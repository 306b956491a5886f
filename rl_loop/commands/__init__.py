"""One file for each command. Its function's signature and docstring are its flags and its help."""
