"""Reading and writing SGF."""
