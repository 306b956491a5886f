"""The Universal Chess Interface: Kosumi as an engine, and the client for other engines."""
