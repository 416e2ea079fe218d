# Each target sets up .venv if it is missing. Settings go in ARGS: make train ARGS="minutes=2 game=popout"
ifeq ($(OS),Windows_NT)
PYTHON ?= py
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
INSTALL := $(PYTHON) .ci/install.py .venv

SEED ?= 0
DEVICE ?= cuda
RUN ?= runs/prove/seed_$(SEED)

.PHONY: train prove play test wide gpu browser notebook lint bounds wheel install

train: .venv/.base
	$(BIN)/python train.py $(ARGS)

# From random weights to a checked proof that the first player wins. No solver takes part.
prove: .venv/.base
	$(BIN)/c4rl train run_dir=$(RUN) seed=$(SEED) experiment=quick minutes=0.4 monitor.positions=0 $(ARGS)
	$(BIN)/c4rl prove agent=$(RUN) out=$(RUN).strategy
	$(BIN)/c4rl verify file=$(RUN).strategy

play: .venv/.base
	$(BIN)/c4rl play $(ARGS)

install: .venv/.base

test: .venv/.dev
	$(BIN)/python -m pytest --quiet --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

# Boards of more than 64 bits, from end to end. They compile every kernel a second time.
wide: .venv/.dev
	$(BIN)/python -m pytest --quiet tests/check_wide.py $(ARGS)

# The CUDA path: its tests, and then a benchmark. A Python that can train already is used as it is, so this needs no
# network: the active one, or else that of .venv. Only if there is neither is anything installed.
gpu: export PYTHONPATH := $(CURDIR)$(if $(PYTHONPATH),:$(PYTHONPATH))
gpu:
	@can_train() { "$$1" -c "from c4rl import train" 2>/dev/null; }; \
	python="$(PYTHON)"; \
	can_train "$$python" || { python=$(BIN)/python; can_train $$python || $(MAKE) install; } && \
	C4RL_TEST_DEVICE=$(DEVICE) "$$python" tests/test_gpu.py && \
	"$$python" benchmarks/gpu.py device=$(DEVICE) $(ARGS)

# The page, in the system's Chromium.
browser: .venv/.dev
	$(BIN)/python -m pytest --quiet tests/browser/check_*.py $(ARGS)

# The example notebook, and an interrupted cell, in a real kernel.
notebook: .venv/.dev
	$(BIN)/python -m pytest --quiet tests/check_notebook.py $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiled code has no bounds checks, so the tests of the kernels run once more with them.
bounds: .venv/.dev
	NUMBA_BOUNDSCHECK=1 $(MAKE) test ARGS="$(addprefix tests/test_,rules.py wide.py variants.py solver.py networks.py search.py envs.py)"

wheel: .venv/.dev
	sh .ci/check-wheel

.venv/.base: pyproject.toml constraints.txt
	@echo "Installing c4rl and its dependencies into .venv"
	$(INSTALL) --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt
	@echo "Installing c4rl and its development tools into .venv"
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.base
