"""What training and play share. Each file builds on those above it.

compiled    what the processor offers, and how kernels are compiled
vectors     the processor's vectors, as a type for Numba
products    matrix products whose sums stay in the registers
layout      how boards and weights lie in memory
winograd    a 3x3 convolution and its gradients, in a third of the products
integers    the same convolution in eight bits, for play
pooling     the mean, the maximum and the bias from the whole board
"""
