"""The machinery of settings. The settings themselves are in each package's `settings.py`.

`groups` declares and checks them, `resolved` gives each its value, `user_files` reads a user's
TOML, and `stored` keeps them in a directory.
"""
