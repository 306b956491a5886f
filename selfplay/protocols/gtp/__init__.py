"""The Go Text Protocol: Kosumi as an engine, and as the client of other engines."""
