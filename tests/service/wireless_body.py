"""Run inside the test machine: a system bus, and three sensors on someone who walks.

Its arguments are the address to push to, and the UDP port.
"""

import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

from edge_har.sensors.simulator import simulate
from tests.sensors.formats.encoders import ENCODERS
from tests.sensors.wireless.bluez import CONFIG, Bluez, Peripheral
from tests.sensors.wireless.stand_ins import NordicUart, sensor_logger

Path("/run/dbus").mkdir(exist_ok=True)
config = CONFIG.format("/run/dbus").replace("/bus<", "/system_bus_socket<")
Path("/run/dbus/config").write_text(config.replace("<allow ", '<allow user="*"/><allow ', 1))
subprocess.run(["dbus-daemon", "--config-file=/run/dbus/config", "--fork"], check=True)
bluez = Bluez("unix:path=/run/dbus/system_bus_socket")
service, data, _ = (start + NordicUart.UUID_END for start in NordicUart.UUIDS)
bluez.arrive(feather := Peripheral("Feather", service, (data,)))

walk, started_s = simulate([("walking", 300)]), time.monotonic()
with socket.socket(type=socket.SOCK_DGRAM) as udp:
    for start in range(0, len(walk), 10):
        part = walk[start : start + 10]
        time.sleep(max(started_s + part.t_s[-1] - time.monotonic(), 0))
        lines = b"".join(ENCODERS["bridge"].encode(part))
        bluez.notify(feather, data, lines)
        udp.sendto(lines, ("127.0.0.1", int(sys.argv[2])))
        urlopen(sys.argv[1], sensor_logger(part)).close()
