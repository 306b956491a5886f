"""Errors, files, the machinery of settings, and devices. Nothing here knows of networks."""
