"""Trains as a chief, restarts its parameter server, and then takes that away for good.

Prints what was seen as JSON. It runs in a network of its own, so the ports are free.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.helpers import wait_until

CLUSTER = {"chief": ["127.0.0.1:2221"], "ps": ["127.0.0.1:2223"]}
OFTEN_SAVING = """if True:
    import sys, dual_net.training.training_hook, rl_loop.cli
    dual_net.training.training_hook.CHECKPOINT_SECONDS = 0.2
    sys.exit(rl_loop.cli.main())"""


def main(work, games):
    log, processes = work.with_name("log"), []

    def start(task, output=subprocess.DEVNULL):
        config = json.dumps({"cluster": CLUSTER, "task": {"type": task, "index": 0}})
        words = [sys.executable, "-c", OFTEN_SAVING, "train", work, games, "--max_steps=1000000"]
        variables = os.environ | {"TF_CONFIG": config}
        processes.append(subprocess.Popen([*words, "--cores=1"], env=variables, stderr=output))
        return processes[-1]

    def newest():
        return max(int(path.stem.partition("-")[2]) for path in work.glob("model.ckpt-*.index"))

    def resumed_from():
        return [int(step) for step in re.findall(r"that of step (\d+)", log.read_text())]

    try:
        server, chief = start("ps"), start("chief", log.open("w"))
        wait_until(lambda: newest() > 60, chief)
        saved = newest()
        server.kill()
        wait_until(resumed_from, chief)
        server = start("ps")
        wait_until(lambda: newest() > resumed_from()[0], chief)
        server.kill()
        wait_until(lambda: log.read_text().count("Waiting for") == 3, chief)
        chief.terminate()
        seen = {"status": chief.wait(60), "saved": saved, "resumed_from": resumed_from()}
        print(json.dumps(seen | {"log": log.read_text()}))
    finally:
        for process in processes:
            process.kill()
        print(log.read_text(), file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
