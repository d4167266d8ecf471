// Turns an MPU-6050, MPU-6500, MPU-9250 or LSM6DS3 on I2C into a serial IMU for edge-har.
// Wiring and the stream's format are in docs/wiring.md.

// On an ESP32, fill in these three lines and remove their slashes to send over Wi-Fi as well.
// #define WIFI_NAME "my network"
// #define WIFI_PASSWORD "my password"
// #define WIFI_HOST "192.168.1.23"  // runs `edge-har run --device udp://0.0.0.0:1399`

#include "bus.h"
#include "chips.h"
#include "line.h"

const uint32_t BAUD = 115200;
const uint8_t RATE_HZ = 100;
const uint32_t PERIOD_US = 1000000UL / RATE_HZ;
const uint16_t RETRY_MS = 250;

Chip chip;
bool hasChip = false;
uint32_t dueUs;
uint8_t sampleInSecond;

void sendChip() {
  Line line("CHIP,");
  line.print(chipName(chip));
  line.print(",id=0x");
  line.printHex(chip.id, 2);
  line.print(",rate_hz=");
  line.print(RATE_HZ);
  line.send();
}

void sendReading(uint32_t timeUs, const Reading &reading) {
  Line line("IMU,");
  line.print(timeUs);
  for (int32_t value : reading.accMg) line.field(value);
  for (int32_t value : reading.gyroMdps) line.field(value);
  line.send();
}

void connect() {
  restartBus();
  hasChip = findChip(chip);
  if (hasChip) {
    sampleInSecond = 0;
    dueUs = micros();
  } else {
    Line("CHIP,none,check the wiring").send();
    delay(RETRY_MS);
  }
}

void sample() {
  uint32_t nowUs = micros();
  int32_t lateUs = nowUs - dueUs;  // right across the clock's wrap too
  if (lateUs < 0) return;
  // After a stall, carry on from now instead of catching up in a burst.
  dueUs = (lateUs < (int32_t)PERIOD_US ? dueUs : nowUs) + PERIOD_US;

  Reading reading;
  hasChip = readChip(chip, reading);
  if (!hasChip) return;
  sendReading(nowUs, reading);

  // A reader may join at any time. The two lines go apart because together they would delay a sample.
  if (sampleInSecond == 0) sendChip();
  if (sampleInSecond == RATE_HZ / 2) Line("COLS,t_us,ax_mg,ay_mg,az_mg,gx_mdps,gy_mdps,gz_mdps").send();
  sampleInSecond = (sampleInSecond + 1) % RATE_HZ;
}

void setup() {
  Serial.begin(BAUD);
  Wire.begin();
  beginWifi();
}

void loop() {
  if (hasChip) {
    sample();
  } else {
    connect();
  }
}
