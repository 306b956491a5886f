"""Runs a command in a network of its own, which has only loopback. See `helpers.ISOLATED`."""

import fcntl
import os
import socket
import struct
import sys

SET_FLAGS, UP = 0x8914, 1

if __name__ == "__main__":
    fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sh14x", b"lo", UP))
    os.execvp(sys.argv[1], sys.argv[1:])
