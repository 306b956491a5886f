"""The fast trunk: the built-in network's convolutions on a CPU, in Numba.

It changes no result beyond rounding, so a reader may skip this folder. `network.py` says what is
computed. The libraries are made for large images, and leave most of a core idle on a small board.

    vectors, compiled    the processor's vectors, and how kernels are compiled
    layout               how boards and weights lie in memory
    products             matrix products that stay in the registers
    winograd             a 3x3 convolution and its gradients, in a third of the products
    pooling              the bias from the whole board
    forward, backward    a layer with its batch norm, in training
    training             a whole pass, as a function of NumPy arrays
    exported             reads the weights of an exported model
    playing, integers    a whole evaluation, in float32 or in eight-bit integers
"""
