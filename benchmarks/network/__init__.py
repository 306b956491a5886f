"""Ray across a network that this machine makes for itself. Run `benchmarks.network.outage`."""
