"""The trunk in training: `operation` calls `whole_pass`, which calls `forward` and `backward`."""
