"""The fast trunk: the built-in network's convolutions on a CPU, in Numba.

It changes no result beyond rounding, so a reader may skip this folder: `network.py` says what is
computed. The libraries are made for large images, and leave most of a core idle on a small board.

    plan         the list of layers, which TensorFlow's operations follow too
    arithmetic/  vectors, matrix products and convolutions
    training/    the forward and the backward pass, and the operation that runs them in a graph
    playing/     an exported model's evaluations, in float32 or in eight-bit integers
    warm_up      compiles all of it ahead of time
"""
