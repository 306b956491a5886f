"""Hosts in network namespaces, each behind a slow link that can be cut.

Not every kernel has netem, so the link is a pair of TUN devices between which Python moves the
packets. All of it has to run within `unshare -rnm`, where no packet can leave the machine.
"""

import fcntl
import os
import queue
import struct
import subprocess
import threading
import time
from pathlib import Path

HEAD = "10.0.0.1"
DELAY_SECONDS = 0.01  # Each way.
TUNSETIFF, TUN_WITHOUT_HEADER = 0x400454CA, 0x1001
MTU = 9000


def shell(line: str) -> None:
    subprocess.run(line, shell=True, check=True)


def set_up_head() -> None:
    shell(f"mount -t tmpfs none /run && ip link set lo up && ip address add {HEAD} dev lo")
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")


class Host:
    def __init__(self, number: int, hidden: Path) -> None:
        """The directory `hidden` looks empty to this host's programs."""
        self.name, self.address, self._hidden = f"host{number}", f"10.0.{number}.2", hidden
        self.is_cut_off = False
        near, far = _tun(f"near{number}"), _tun(f"far{number}")
        shell(f"ip netns add {self.name} && ip link set far{number} netns {self.name}")
        shell(f"ip link set near{number} mtu {MTU} up")
        shell(f"ip route add {self.address} dev near{number} src {HEAD}")
        for words in (
            "link set lo up",
            f"link set far{number} mtu {MTU} up",
            f"address add {self.address} dev far{number}",
            f"route add default dev far{number}",
        ):
            shell(f"ip -n {self.name} {words}")
        for source, target in (near, far), (far, near):
            packets = queue.SimpleQueue()
            threading.Thread(target=self._take, args=(source, packets), daemon=True).start()
            threading.Thread(target=self._deliver, args=(packets, target), daemon=True).start()

    def command(self, *words: object) -> list[str]:
        hiding = 'mount -t tmpfs none "$0" && cd / && exec "$@"'
        inside = ["ip", "netns", "exec", self.name, "sh", "-c", hiding, self._hidden]
        return [*map(str, inside), *map(str, words)]

    def _take(self, device: int, packets: queue.SimpleQueue) -> None:
        while packet := os.read(device, 2 * MTU):
            if not self.is_cut_off:
                packets.put((time.monotonic() + DELAY_SECONDS, packet))

    def _deliver(self, packets: queue.SimpleQueue, device: int) -> None:
        while True:
            due, packet = packets.get()
            time.sleep(max(0, due - time.monotonic()))
            os.write(device, packet)


def _tun(name: str) -> int:
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH", name.encode(), TUN_WITHOUT_HEADER))
    return device
