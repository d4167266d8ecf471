"""Writes samples as each supported device would. `ENCODERS[name].encode(samples)` has one item a sample."""

import json
import struct
from binascii import crc_hqx
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge_har.signal.samples import GRAVITY_MPS2


@dataclass(frozen=True)
class Encoder:
    decoder: str  # the registered format that reads it
    write: Callable  # (t_s, acceleration in g, rotation in deg/s) -> bytes
    has_gyro: bool = True
    has_time: bool = True
    banner: bytes = b""  # sent once, before the first sample
    acc_per_g: float | None = None  # for text, whose decoder need not know the units
    gyro_per_dps: float | None = None

    def encode(self, samples):
        """Bytes for each of these samples, which must have a gyro."""
        values = samples.values.astype(float)
        rows = zip(samples.t_s.tolist(), values[:, :3] / GRAVITY_MPS2, np.degrees(values[:, 3:]), strict=True)
        items = [self.write(*row) for row in rows]
        return [self.banner + items[0], *items[1:]]


def counts(values, per_unit, limit=32767):
    return [max(-limit, min(limit, round(value * per_unit))) for value in values.tolist()]


def witmotion_frame(kind, payload):
    body = bytes([0x55, kind]) + payload
    return body + bytes([sum(body) & 0xFF])


def witmotion_clock(t_s):
    seconds, ms = divmod(round(t_s * 1000), 1000)
    return struct.pack("<6BH", 24, 3, 19, seconds // 3600 % 24, seconds // 60 % 60, seconds % 60, ms)


def witmotion_11(t_s, acc, gyro):
    return (
        witmotion_frame(0x51, struct.pack("<4h", *counts(acc, 2048), 2526))
        + witmotion_frame(0x52, struct.pack("<4h", *counts(gyro, 16.384), 2526))
        + witmotion_frame(0x53, struct.pack("<4h", 62, -22, 0x5555, 0))
    )


def witmotion_11_clock(t_s, acc, gyro):
    return witmotion_frame(0x50, witmotion_clock(t_s)) + witmotion_11(t_s, acc, gyro)


def witmotion_20(t_s, acc, gyro):
    return b"\x55\x61" + struct.pack("<9h", *counts(acc, 2048), *counts(gyro, 16.384), 62, -22, 0)


def witmotion_28(t_s, acc, gyro):
    return witmotion_20(t_s, acc, gyro) + witmotion_clock(t_s)


def witmotion_wifi(t_s, acc, gyro, name=b"WT5500001234"):
    reading = struct.pack("<6h20x", *counts(acc, 2048), *counts(gyro, 16.384))
    return name + witmotion_clock(t_s) + reading + b"\r\n"


def bno08x(t_s, acc, gyro):
    body = struct.pack("<B6h3x", round(t_s * 100) % 256, 1, -110, 2085, *counts(acc, 1000))
    return b"\xaa\xaa" + body + bytes([sum(body) & 0xFF])


def xsens_frame(*items, message=0x36):
    payload = b"".join(struct.pack(">HB", identifier, len(data)) + data for identifier, data in items)
    length = bytes([len(payload)]) if len(payload) < 255 else struct.pack(">BH", 255, len(payload))
    body = bytes([0xFF, message]) + length + payload
    return b"\xfa" + body + bytes([-sum(body) & 0xFF])


def xsens_time(t_s):
    return 0x1060, struct.pack(">I", round(t_s * 1e4) % 2**32)


def xsens(t_s, acc, gyro):
    return xsens_frame(
        xsens_time(t_s),
        (0x4020, struct.pack(">3f", *acc * GRAVITY_MPS2)),
        (0x8020, struct.pack(">3f", *np.radians(gyro))),
    )


def hipnuc_frame(payload):
    head = b"\x5a\xa5" + struct.pack("<H", len(payload))
    return head + struct.pack("<H", crc_hqx(head + payload, 0)) + payload


def hipnuc(t_s, acc, gyro):
    return hipnuc_frame(struct.pack("<B7xI6f40x", 0x91, round(t_s * 1000) % 2**32, *acc, *gyro))


def hipnuc_small(t_s, acc, gyro):
    return hipnuc_frame(struct.pack("<3B3hB3h", 0x90, 0, 0xA0, *counts(acc, 1000), 0xB0, *counts(gyro, 10)))


def ximu3_message(letter, t_s, values):
    message = struct.pack(f"<BQ{len(values)}f", ord(letter) + 0x80, round(t_s * 1e6), *values)
    return message.replace(b"\xdb", b"\xdb\xdd").replace(b"\n", b"\xdb\xdc") + b"\n"


def ximu3(t_s, acc, gyro):
    return ximu3_message("I", t_s, [*gyro, *acc])


def ximu3_ascii(t_s, acc, gyro):
    return f"I,{round(t_s * 1e6)},{','.join(f'{value:.4f}' for value in (*gyro, *acc))}\n".encode()


def bridge_line(text):
    return f"${text}*{crc_hqx(text.encode(), 0):04X}\r\n".encode()


def bridge(t_s, acc, gyro):
    fields = [round(t_s * 1e6) % 2**32, *counts(acc, 1000), *counts(gyro, 1000, limit=2_000_000)]
    return bridge_line(f"IMU,{','.join(map(str, fields))}")


MPS2, RAD_S = GRAVITY_MPS2, np.radians(1)


def text(template, acc_per_g, gyro_per_dps=None, banner=""):
    """Rows from a template of {0} to {5}, the time {s}, {ms} or {us}, and the time of day {clock}."""

    def write(t_s, acc, gyro):
        clock = f"{17 + t_s // 3600:02.0f}:{t_s // 60 % 60:02.0f}:{t_s % 60:05.2f}"
        times = {"s": t_s, "ms": round(t_s * 1e3), "us": round(t_s * 1e6), "clock": clock}
        return template.format(*acc * acc_per_g, *gyro * (gyro_per_dps or 0), **times).encode()

    has_time = any(f"{{{name}" in template for name in ("s:", "ms}", "us}", "clock}"))
    return Encoder("text", write, bool(gyro_per_dps), has_time, banner.encode(), acc_per_g, gyro_per_dps)


def fields(separator, spec, count=6):
    return separator.join(f"{{{column}:{spec}}}" for column in range(count))


def json_arrays(t_s, acc, gyro):
    row = {"t": round(t_s * 1000), "acc": acc.round(4).tolist(), "gyro": gyro.round(3).tolist()}
    return f"{json.dumps(row)}\n".encode()


def json_batch(t_s, acc, gyro):
    """Movesense's message, holding one sample and spread over lines."""
    vectors = {"ArrayAcc": acc * MPS2, "ArrayGyro": gyro}
    arrays = {
        name: [dict(zip("xyz", value.round(4).tolist(), strict=True))] for name, value in vectors.items()
    }
    return f"{json.dumps({'Timestamp': round(t_s * 1000), **arrays}, indent=0)}\n".encode()


ENCODERS = {
    "bridge": Encoder("bridge", bridge, banner=bridge_line("CHIP,MPU-6050,id=0x68,rate_hz=100")),
    "witmotion-11": Encoder("witmotion-11", witmotion_11, has_time=False),
    "witmotion-11-clock": Encoder("witmotion-11", witmotion_11_clock),
    "witmotion-20": Encoder("witmotion-20", witmotion_20, has_time=False),
    "witmotion-28": Encoder("witmotion-28", witmotion_28),
    "witmotion-wifi": Encoder("witmotion-wifi", witmotion_wifi),
    "bno08x": Encoder("bno08x", bno08x, has_gyro=False),  # its counter only fits 100 Hz
    "xsens": Encoder("xsens", xsens),
    "hipnuc": Encoder("hipnuc", hipnuc),
    "hipnuc-small": Encoder("hipnuc", hipnuc_small, has_time=False),
    "ximu3": Encoder("ximu3", ximu3),
    "ximu3-ascii": Encoder("ximu3", ximu3_ascii),
    "recording": text("{s:.4f}," + fields(",", ".4f") + "\n", MPS2, RAD_S, "t,ax,ay,az,gx,gy,gz\n"),
    "millis-rows": text("{ms} " + fields(" ", ".3f") + "\r\n", 1, 1),
    "plotter": text("ax:{0:.2f},ay:{1:.2f},az:{2:.2f}\r\n", MPS2),
    "adafruit-plotter": text(
        "AccelX:{0:.2f},AccelY:{1:.2f},AccelZ:{2:.2f}, GyroX:{3:.2f},GyroY:{4:.2f},GyroZ:{5:.2f}\r\n",
        MPS2,
        RAD_S,
    ),
    "adafruit-readings": text(
        "Acceleration X: {0:.2f}, Y: {1:.2f}, Z: {2:.2f} m/s^2\r\n"
        "Rotation X: {3:.2f}, Y: {4:.2f}, Z: {5:.2f} rad/s\r\nTemperature: 24.51 degC\r\n\r\n",
        MPS2,
        RAD_S,
        "MPU6050 Found!\r\nAccelerometer range set to: +-8G\r\nGyro range set to: +- 500 deg/s\r\n\r\n",
    ),
    "i2cdevlib": text("a/g:\t" + fields("\t", ".0f") + "\r\n", 16384, 131, "Initializing I2C devices...\r\n"),
    "arduino-simple": text(
        fields("\t", ".2f", 3) + "\r\n", 1, banner="Started\r\n\r\nAcceleration in g's\r\nX\tY\tZ\r\n"
    ),
    "openlog-artemis": text(
        "01/02/2000,{clock}," + fields(",", ".2f") + ",-0.90,-11.55,-37.95,28.56,19.42,\r\n",
        1000,
        1,
        "rtcDate,rtcTime,aX,aY,aZ,gX,gY,gZ,mX,mY,mZ,imu_degC,output_Hz,\r\n",
    ),
    "edge-impulse": text(fields(",", ".0f", 3) + "\r\n", 1000),
    "json-flat": text('{{"t":{ms},"ax":{0:.3f},"ay":{1:.3f},"az":{2:.3f}}}\n', MPS2),
    "json-arrays": Encoder("text", json_arrays, acc_per_g=1, gyro_per_dps=1),
    "json-batches": Encoder("json", json_batch),
    "tuples": text("(" + fields(", ", ".3f", 3) + ")\r\n", MPS2),
}
