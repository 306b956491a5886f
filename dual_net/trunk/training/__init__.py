"""The trunk in training: `operation` calls `whole_pass`, which gives each thread a `part_pass`.

That goes through the layers with the kernels of `forward` and `backward`.
"""
