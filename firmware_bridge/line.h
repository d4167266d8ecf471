// One line of the stream: `$text*CRC`, with the CRC-16/XMODEM of the text in hex.
#pragma once

#include <Arduino.h>

#include "wifi_link.h"

class Line : public Print {
 public:
  explicit Line(const char *start) {
    text[length++] = '$';
    print(start);
  }

  size_t write(uint8_t character) override {
    if (length == sizeof text) return 0;
    text[length++] = character;
    return 1;
  }

  void field(int32_t value) {
    print(',');
    print(value);
  }

  void printHex(uint16_t value, uint8_t digits) {
    while (digits--) print(value >> 4 * digits & 0xF, HEX);
  }

  // One write a line, which matters where each write is a USB or radio packet.
  void send() {
    uint16_t crc = 0;
    for (uint8_t at = 1; at < length; at++) {
      crc ^= (uint16_t)text[at] << 8;
      for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
    }
    print('*');
    printHex(crc, 4);
    println();
    sendLine(text, length);
  }

 private:
  uint8_t text[LONGEST_LINE];
  uint8_t length = 0;
};
