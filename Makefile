PYTHON ?= python3
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test lint bench bench-compare accuracy model reproduce soak firmware flash

demo: .venv/.runtime
	@$(BIN)/edge-har demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

bench: .venv/.tflite
	@$(BIN)/python -m benchmarks.speed $(ARGS)

bench-compare: .venv/.dev
	@$(BIN)/python -m benchmarks.speed --compare $(ARGS)

accuracy: .venv/.dev
	@$(BIN)/python -m benchmarks.accuracy $(ARGS)

model: .venv/.dev
	$(BIN)/python -m benchmarks.default_model $(ARGS)

reproduce: .venv/.dev
	$(BIN)/python -m benchmarks.reproduce $(ARGS)

soak: .venv/.dev
	$(BIN)/python -m benchmarks.soak $(ARGS)

firmware flash:
	$(MAKE) -C firmware_bridge $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/.tflite: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[tflite]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	@# PyTorch's usual build brings several GB of CUDA. It is the one installed if the CPU build cannot be had.
	@$(BIN)/pip install --quiet --no-deps --retries 0 --timeout 15 --constraint constraints.txt \
		--index-url $(TORCH_INDEX) torch 2>/dev/null || echo "No CPU build of PyTorch at $(TORCH_INDEX)."
	$(INSTALL) '.[tflite,ble,i2c,mqtt,web,cbor,ros,cluster,train,dev]'
	@touch $@
