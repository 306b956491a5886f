"""A Ray cluster on loopback.

Each line of input adds a node with that many GPUs, and a line of JSON describes the node. Ray takes
the number on trust, so no GPU has to exist.
"""

import json
import sys

if __name__ == "__main__":
    from ray.cluster_utils import Cluster

    cluster, head = Cluster(), {"include_dashboard": False}
    for line in sys.stdin:
        node = cluster.add_node(num_cpus=1, num_gpus=int(line), node_ip_address="127.0.0.1", **head)
        raylet, head = node.all_processes["raylet"][0].process.pid, {}
        print(json.dumps({"address": cluster.address, "raylet": raylet}), flush=True)
