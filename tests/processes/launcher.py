"""Run the workers in a new network namespace, and print how and when each ended."""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

SET_FLAGS, UP = 0x8914, 1

assert [name for _, name in socket.if_nameindex()] == ["lo"]
with socket.socket() as handle:
    fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH14x", b"lo", UP))
socket.sethostname("127.0.0.1")  # Gloo listens on the address of this name.

script = Path(__file__).with_name("worker.py")
survivor, victim = (
    subprocess.Popen([sys.executable, script, rank, sys.argv[1]], stdout=sys.stderr)
    for rank in "01"
)
try:
    victim.wait(600)
    death = time.monotonic()
    survivor.wait(120)
    print(json.dumps([survivor.returncode, victim.returncode, time.monotonic() - death]))
finally:
    survivor.kill()
    victim.kill()
