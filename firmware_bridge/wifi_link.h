// Where lines go: the serial port and, if WIFI_NAME is defined, UDP datagrams.
#pragma once

#include <Arduino.h>

const uint8_t LONGEST_LINE = 80;

#ifdef WIFI_NAME

#include <WiFi.h>
#include <WiFiUdp.h>

#ifndef WIFI_PORT
#define WIFI_PORT 1399
#endif

// A lost datagram then leaves 40 ms, which edge-har bridges.
const uint8_t LINES_A_DATAGRAM = 4;
const uint32_t REJOIN_MS = 15000;

static WiFiUDP udp;

inline void beginWifi() {
  WiFi.mode(WIFI_STA);
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);  // returns at once, so sampling never waits for the network
}

inline void sendDatagram(const uint8_t *bytes, uint16_t length) {
  static uint32_t triedMs = 0;
  if (WiFi.status() == WL_CONNECTED) {
    triedMs = millis();
    if (!udp.beginPacket(WIFI_HOST, WIFI_PORT)) return;
    udp.write(bytes, length);
    udp.endPacket();
  } else if (millis() - triedMs > REJOIN_MS) {  // the core gives up by itself on some failures
    triedMs = millis();
    WiFi.reconnect();
  }
}

inline void sendLine(const uint8_t *text, uint8_t length) {
  static uint8_t datagram[LINES_A_DATAGRAM * LONGEST_LINE];
  static uint16_t filled = 0;
  static uint8_t lines = 0;
  Serial.write(text, length);
  memcpy(datagram + filled, text, length);
  filled += length;
  if (++lines < LINES_A_DATAGRAM) return;
  sendDatagram(datagram, filled);
  filled = lines = 0;
}

#else

inline void beginWifi() {}
inline void sendLine(const uint8_t *text, uint8_t length) { Serial.write(text, length); }

#endif
