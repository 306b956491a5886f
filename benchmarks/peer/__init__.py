"""Kosumi beside another trainer. Run `benchmarks.peer.compare`."""
