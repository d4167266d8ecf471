// Prints each datagram between marks, where the simulator shows it.
#pragma once

struct WiFiUDP {
  int beginPacket(const char *host, uint16_t port) {
    return Serial.print('<') + Serial.print(host) + Serial.print(':') + Serial.print(port) + Serial.print('>');
  }
  size_t write(const uint8_t *bytes, size_t length) { return Serial.write(bytes, length); }
  int endPacket() { return Serial.print("</>"); }
};
