"""The Nordic UART service: a serial line over Bluetooth, in any format that a port takes."""

from edge_har.sensors.links.ble.make import Make


class NordicUart(Make):
    NAME = "Nordic UART"
    SERVICE = "6e400001-b5a3-f393-e0a9-e50e24dcca9e"
    DATA = "6e400003-b5a3-f393-e0a9-e50e24dcca9e"
