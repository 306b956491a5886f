import http.client
import json
import re
import subprocess
import sys
from pathlib import Path

from tests.helpers import wait_until


def test_tensorboard_shows_training_and_holdout_curves(learned, tmp_path):
    program, log = Path(sys.executable).with_name("tensorboard"), tmp_path / "log"
    words = [program, "--logdir", learned / "work", "--host=127.0.0.1", "--port=0"]
    with log.open("w") as output, subprocess.Popen(words, stderr=output) as server:
        try:
            wait_until(lambda: "CTRL+C" in log.read_text(), server)
            port = int(re.search(r"127\.0\.0\.1:(\d+)", log.read_text())[1])

            def curves():
                connection = http.client.HTTPConnection("127.0.0.1", port)
                connection.request("GET", "/data/plugin/scalars/tags")
                return json.load(connection.getresponse())

            wait_until(lambda: curves().keys() == {".", "eval_holdout"}, server)
            assert all({"loss", "policy_cost"} <= tags.keys() for tags in curves().values())
        finally:
            server.terminate()
