"""The text protocols by which Kosumi plays with other programs."""
