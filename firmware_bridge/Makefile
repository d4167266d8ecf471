# Builds the sketch for an Uno or Nano with Debian's packages:
#   sudo apt install arduino-core-avr avrdude
ARDUINO = /usr/share/arduino/hardware/arduino/avr
BUILD = build
# uno, nano, or nano-old for the old bootloader that most clones have
BOARD = uno
PORT = $(wildcard /dev/ttyACM* /dev/ttyUSB*)

UPLOAD_BAUD_uno := 115200
UPLOAD_BAUD_nano := 115200
UPLOAD_BAUD_nano-old := 57600

LIBRARIES := $(ARDUINO)/cores/arduino $(ARDUINO)/libraries/Wire/src $(ARDUINO)/libraries/Wire/src/utility
CORE := hooks.c wiring.c wiring_digital.c twi.c abi.cpp main.cpp Print.cpp HardwareSerial.cpp \
	HardwareSerial0.cpp Wire.cpp
AVR := -mmcu=atmega328p -Os -ffunction-sections -fdata-sections -DF_CPU=16000000L -DARDUINO_ARCH_AVR \
	$(addprefix -I,$(LIBRARIES) $(ARDUINO)/variants/standard)
AVR_CXX := $(AVR) -std=gnu++11 -fno-exceptions -fno-threadsafe-statics
vpath %.c $(LIBRARIES)
vpath %.cpp $(LIBRARIES)

.PHONY: firmware flash simulator
firmware: $(BUILD)/firmware_bridge.hex
simulator: $(BUILD)/simulator $(BUILD)/firmware_bridge.elf

flash: $(BUILD)/firmware_bridge.hex
	$(if $(UPLOAD_BAUD_$(BOARD)),,$(error BOARD must be uno, nano or nano-old))
	$(if $(filter 1,$(words $(PORT))),,$(error Name the board's port, as in `make flash PORT=/dev/ttyUSB0`. \
		Found: $(or $(PORT),none)))
	$(if $(shell command -v avrdude),,$(error avrdude is missing. Run `sudo apt install avrdude`))
	avrdude -p atmega328p -c arduino -P $(PORT) -b $(UPLOAD_BAUD_$(BOARD)) -D -U flash:w:$<:i

$(BUILD)/firmware_bridge.hex: $(BUILD)/firmware_bridge.elf
	avr-objcopy -O ihex -R .eeprom $< $@
	@avr-size $<

$(BUILD)/firmware_bridge.elf: $(BUILD)/sketch.o $(CORE:%=$(BUILD)/%.o)
	@avr-gcc $(AVR) -Wl,--gc-sections -o $@ $^

$(BUILD)/sketch.o: firmware_bridge.ino $(wildcard *.h) | $(BUILD) $(ARDUINO)
	@avr-g++ $(AVR_CXX) -Wall -Wextra -Werror $(SKETCH_FLAGS) -x c++ -c -o $@ $<

$(BUILD)/%.c.o: %.c | $(BUILD)
	@avr-gcc $(AVR) -w -c -o $@ $<

$(BUILD)/%.cpp.o: %.cpp | $(BUILD)
	@avr-g++ $(AVR_CXX) -w -c -o $@ $<

$(BUILD)/simulator: $(wildcard simulator/*) | $(BUILD)
	$(CC) -O2 -Wall -Wextra -isystem /usr/include/simavr -o $@ $(filter %.c,$^) -lsimavr -lm

$(BUILD):
	@mkdir -p $@

$(ARDUINO):
	$(error The Arduino core is not at $@. Run `sudo apt install arduino-core-avr`, or set ARDUINO)
