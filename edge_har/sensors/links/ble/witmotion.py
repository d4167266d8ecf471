"""WT901BLE and WT9011DCL, which send `witmotion-20` frames at the rate that was saved in them."""

from edge_har.sensors.links.ble.make import Make


class Witmotion(Make):
    NAME, NAMED = "WitMotion", r"^H?WT|^BWT"
    # These end in 9a34fb, where the standard's have 9b34fb.
    SERVICE = "0000ffe5-0000-1000-8000-00805f9a34fb"
    DATA = "0000ffe4-0000-1000-8000-00805f9a34fb"
