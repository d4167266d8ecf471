"""Loggers' files, written from their makers' layouts. Each takes acceleration in g."""

import json
import struct
import zipfile
from datetime import datetime, timedelta, timezone
from functools import reduce
from operator import xor

import cbor2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from edge_har.signal.samples import GRAVITY_MPS2

START = datetime(2027, 1, 2, 9, 0, 0)  # by the logger's clock
START_S = int(START.replace(tzinfo=timezone.utc).timestamp())


def cwa_sectors(acc_g, gyro_dps=None, packed=True, true_hz=100.0, start=START):
    size = 40 if gyro_dps is not None else 120 if packed else 80
    for first in range(0, len(acc_g), size):
        rows, scales = acc_g[first : first + size], 0
        if gyro_dps is not None:  # 2048 to a g, and 2000 deg/s at full scale
            form, scales = 0x62, 3 << 13 | 2 << 10
            raw = np.hstack((gyro_dps[first : first + size] * 32768 / 2000, rows * 2048))
            data = raw.round().astype("<i2").tobytes()
        elif packed:
            exponents = (np.abs(rows).max(axis=1, keepdims=True) >= [1.99, 3.98, 7.96]).sum(axis=1)
            x, y, z = (np.rint(rows.T * 256 / 2**exponents).astype(np.int64)) & 1023
            form, data = 0x30, (x | y << 10 | z << 20 | exponents << 30).astype("<u4").tobytes()
        else:
            form, data = 0x32, (rows * 256).round().astype("<i2").tobytes()
        stamped = len(rows) - 1
        moment = start + timedelta(seconds=(first + stamped) / true_hz)
        fraction = moment.microsecond * 32768 // 10**6
        date = (moment.year - 2000) << 26 | moment.month << 22 | moment.day << 17
        date |= moment.hour << 12 | moment.minute << 6 | moment.second
        fields = (0x8000 | fraction, first // size, date, scales, 0x4A, form)
        head = struct.pack("<H4xIIH4xBBhH", *fields, stamped - fraction * 100 // 32768, len(rows))
        body = b"AX\xfc\x01" + head + data.ljust(480, b"\0")
        yield body + struct.pack("<H", -sum(struct.unpack("<255H", body)) % 65536)


def cwa(path, acc_g, **options):
    with path.open("wb") as file:
        file.write(b"MD\xfc\x03".ljust(1024, b"\xff"))
        file.writelines(cwa_sectors(acc_g, **options))
    return path


def gt3x_record(kind, second, payload):
    body = struct.pack("<BBIH", 0x1E, kind, START_S + second, len(payload)) + payload
    return body + bytes([reduce(xor, body) ^ 0xFF])


def gt3x_records(acc_g, kind=0, first=0, rate_hz=100):
    counts = np.rint(acc_g * 256).astype(int)
    for second in range(len(counts) // rate_hz):
        rows = counts[second * rate_hz : (second + 1) * rate_hz]
        digits = "".join(f"{y:03x}{x:03x}{z:03x}" for x, y, z in rows & 0xFFF)
        payload = rows.astype("<i2").tobytes() if kind else bytes.fromhex(digits + "0" * (len(digits) % 2))
        yield gt3x_record(kind, first + second, payload)


def gt3x(path, records, rate_hz=100, zone="00:00:00", method=zipfile.ZIP_STORED):
    scale = gt3x_record(21, 0, struct.pack("<HHI", 0, 55, 0x09400000))
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("log.bin", scale + b"".join(records))
        info = f"Sample Rate: {rate_hz}\r\nTimeZone: {zone}\r\nAcceleration Scale: 256,0\r\n"
        archive.writestr("info.txt", info)
    return path


def geneactiv(path, acc_g):
    gains, offsets = np.array([25875, 25734, 25538]), np.array([439, -662, -3056])
    lines = ["Device Identity", "Time Zone:GMT +00:00"]
    for axis, gain, offset in zip("xyz", gains, offsets, strict=True):
        lines += [f"{axis} gain:{gain}", f"{axis} offset:{offset}"]
    counts = np.rint((acc_g * gains + offsets) / 100).astype(int) & 0xFFF
    for page in range(len(counts) // 300):
        time = f"Page Time:{START + timedelta(seconds=3 * page):%Y-%m-%d %H:%M:%S}:000"
        digits = "".join(f"{x:03X}{y:03X}{z:03X}004" for x, y, z in counts[300 * page : 300 * page + 300])
        lines += ["Recorded Data", "Device Unique Serial Code:1", f"Sequence Number:{page}", time]
        lines += ["Unassigned:", "Temperature:21.5", "Battery voltage:4.1", "Device Status:Recording"]
        lines += ["Measurement Frequency:100.0", digits]
    path.write_bytes("".join(f"{line}\r\n" for line in lines).encode())
    return path


def edge_impulse(path, acc_g, order=("interval_ms", "sensors", "values"), indent=None, streamed=False):
    rows = np.column_stack((np.arange(len(acc_g)) % 7, acc_g * GRAVITY_MPS2)).round(4).tolist()
    sensors = [{"name": "light", "units": "lux"}, *({"name": f"acc{a}", "units": "m/s2"} for a in "XYZ")]
    payload = {"interval_ms": 10, "sensors": sensors, "values": rows}
    whole = {
        "protected": {"ver": "v1"},
        "signature": "0" * 64,
        "payload": {key: payload[key] for key in order},
    }
    if path.suffix == ".json":
        path.write_text(json.dumps(whole, indent=indent))
    else:
        listed = cbor2.dumps(rows)
        unlisted = b"\x9f%s\xff" % b"".join(map(cbor2.dumps, rows))
        path.write_bytes(cbor2.dumps(whole).replace(listed, unlisted if streamed else listed))
    return path


def bag(path, acc_g, storage="ros1", topics=("/imu/data",), first_stamp_s=START_S, packing=None):
    types = get_typestore(Stores.ROS1_NOETIC if storage == "ros1" else Stores.LATEST)
    kind, make = "sensor_msgs/msg/Imu", lambda name, *fields: types.types[name](*fields)
    if storage == "ros1":
        writer, serialise, count = rosbag1.Writer(path), types.serialize_ros1, (0,)
        writer.chunk_threshold = 50_000
        if packing:
            writer.set_compression(writer.CompressionFormat[packing])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        serialise, count = types.serialize_cdr, ()
    with writer:
        connections = [writer.add_connection(topic, kind, typestore=types) for topic in topics]
        for n, row in enumerate(acc_g * GRAVITY_MPS2):
            stamp = make("builtin_interfaces/msg/Time", first_stamp_s + n // 100, n % 100 * 10**7)
            fields = [make("std_msgs/msg/Header", *count, stamp, "imu_link")]
            fields += [make("geometry_msgs/msg/Quaternion", 0, 0, 0, 1), np.zeros(9)]
            fields += [make("geometry_msgs/msg/Vector3", 0, 0, 0), np.r_[-1.0, np.zeros(8)]]
            for sign, connection in zip((1, -1), connections, strict=False):
                message = make(kind, *fields, make("geometry_msgs/msg/Vector3", *sign * row), np.zeros(9))
                writer.write(connection, START_S * 10**9 + n * 10**7, serialise(message, kind))
    return path
