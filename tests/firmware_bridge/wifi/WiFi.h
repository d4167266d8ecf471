// A network that is joined late, and lost for 0.4 s.
#pragma once

enum { WIFI_STA, WL_CONNECTED, WL_DISCONNECTED };

static struct {
  void mode(int) {}
  void begin(const char *, const char *) {}
  void reconnect() {}
  int status() { return millis() < 400 || (millis() > 800 && millis() < 1200) ? WL_DISCONNECTED : WL_CONNECTED; }
} WiFi;
