# Everyday commands, after scripts/setup.sh. `make` lists them; docs/development.md says more.

BUILD ?= build
VENV ?= .venv
PYTHON ?= python3
JOBS ?= $(shell nproc)
CUDA ?= $(if $(shell command -v nvcc),ON,OFF)
CMAKE_ARGS ?=

# Without a GPU to run them, the CUDA kernels would only make these wait.
ifeq ($(shell nvidia-smi --list-gpus 2>/dev/null | grep ^GPU),)
demo bench bench-training sweep: CUDA = OFF
endif

BIN := $(abspath $(VENV))/bin
ONNXRUNTIME := $(abspath $(VENV))/onnxruntime
WITH_STREW := PYTHONPATH=$(abspath $(BUILD))/release/python
CTEST := ctest --parallel $(JOBS) --output-on-failure --no-tests=error --progress
CXX_FILES = $(shell find bench examples include python src tests \
  -name '*.c' -o -name '*.cc' -o -name '*.h' -o -name '*.cu' -o -name '*.cuh')

# $(call configure,FOLDER,OPTIONS) and $(call compile,FOLDER,OPTIONS), in $(BUILD)/FOLDER.
configure = cmake -S . -B $(BUILD)/$1 -G Ninja --log-level=WARNING $2 $(CMAKE_ARGS)
compile = $(call configure,$1,$2) && cmake --build $(BUILD)/$1 --parallel $(JOBS)
# $(call parts,TESTS,BENCH): the library and the Python package, and each of these if ON.
parts = -DSTREW_CUDA=$(CUDA) -DSTREW_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python \
  -DSTREW_BUILD_TESTS=$1 -DSTREW_BUILD_BENCH=$2 -DSTREW_ONNXRUNTIME=$(wildcard $(ONNXRUNTIME))

.PHONY: help demo build test test-full sanitize races portability lint format bench bench-training \
  sweep packages test-wheel gpu-stage gpu-check clean
.NOTPARALLEL:

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

demo: deps-build ## Aggregate over a graph, beside NumPy [EDGES=file]
	$(call compile,release,$(call parts,OFF,OFF))
	$(WITH_STREW) $(BIN)/python examples/demo.py $(if $(EDGES),"$(EDGES)")

build: deps-build ## Build the library, the Python package, the tests and the benchmarks
	$(call compile,release,$(call parts,ON,ON))

test: build deps-test ## Run the C++ and Python tests
	$(CTEST) --test-dir $(BUILD)/release
	$(WITH_STREW) $(BIN)/python -m pytest

test-full: export STREW_TEST_FULL = 1
test-full: test ## The same, with each test's whole matrix

test-wheel: deps-build ## Test one wheel under two PyTorch versions [TORCH=requirements]
	BUILD=$(BUILD) VENV=$(VENV) scripts/test-wheel.sh $(TORCH)

sanitize: ## Run the C++ tests under AddressSanitizer and UBSan
	$(call compile,sanitize,-DSTREW_SANITIZE=ON -DSTREW_BUILD_TESTS=ON -DSTREW_CUDA=OFF)
	$(CTEST) --test-dir $(BUILD)/sanitize

# No task's memory depends on the instruction set, so one is built. The compiler is Clang so that
# this build can hold a second compiler to the digests too.
races: ## Run concurrent callers under ThreadSanitizer, and check Clang's bits
	$(call configure,races,-DSTREW_BUILD_TESTS=ON -DSTREW_CUDA=OFF -DSTREW_ISAS=baseline \
	  -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
	  -DCMAKE_CXX_FLAGS_RELEASE='-O1 -gline-tables-only' -DCMAKE_CXX_FLAGS=-fsanitize=thread)
	cmake --build $(BUILD)/races --parallel $(JOBS) --target races_test digests
	$(CTEST) --test-dir $(BUILD)/races -R '^(ConcurrentCallers|Digests)'

portability: ## Check the bits of Clang with the newest Highway, and of aarch64 under qemu
	BUILD=$(BUILD) JOBS=$(JOBS) scripts/portability.sh

# The kernels have one source for all instruction sets, so clang-tidy reads it for one. It looks
# for its settings above each file, and the tests' unity files lie in the build folder.
lint: deps-build deps-lint ## Run clang-format, ruff, mypy and clang-tidy
	@echo clang-format; clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(call configure,lint,$(call parts,ON,ON) -DSTREW_ISAS=baseline -DCMAKE_EXPORT_COMPILE_COMMANDS=ON)
	cp .clang-tidy $(BUILD)/lint
	run-clang-tidy -p $(BUILD)/lint -j $(JOBS) -quiet '\.(c|cc|cxx)$$'

format: deps-lint ## Format all code in place
	@echo clang-format; clang-format -i $(CXX_FILES)
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

bench: deps-build deps-peers deps-bench ## Time the workloads [WORKLOAD=name] [PEER=name] [ARGS=...]
	$(call compile,release,$(call parts,OFF,ON))
	$(WITH_STREW) $(BIN)/python -m bench workloads $(WORKLOAD) $(ARGS) $(if $(PEER),--peers $(PEER))

sweep: deps-build deps-peers deps-bench ## Time the planner on generated cases [PEER=name] [ARGS=...]
	$(call compile,release,$(call parts,OFF,ON))
	$(WITH_STREW) $(BIN)/python -m bench sweep $(ARGS) $(if $(PEER),--peers $(PEER))

packages: deps-build ## Build an sdist and a wheel, and try them in clean environments [PYTHONS=...] [ARGS=--quick]
	CMAKE_ARGS="-DSTREW_CUDA=$(CUDA) $(CMAKE_ARGS)" $(BIN)/python scripts/check_packages.py $(ARGS) $(PYTHONS)

bench-training: deps-build deps-peers deps-bench ## Time training steps in PyTorch [ARGS=...]
	$(call compile,release,$(call parts,OFF,OFF))
	$(WITH_STREW) $(BIN)/python -m bench.training $(ARGS)

gpu-stage: ## Gather what gpu-check needs on a host with no network
	scripts/gpu-stage.sh

gpu-check: ## Build, test and benchmark on a GPU
	scripts/gpu-check.sh

clean: ## Remove all builds, but keep the virtual environment
	rm -rf $(BUILD)

# deps-NAME installs that dependency group of pyproject.toml, once for each change of the file.
deps-%: $(VENV)/installed-% ;
.PRECIOUS: $(VENV)/installed-%

$(VENV)/installed-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --group $*
	@touch $@

# ONNX Runtime's C headers, which its wheel lacks. With them, `make test` runs that example too.
$(VENV)/installed-onnxruntime: | deps-bench
	micromamba create --yes --quiet --prefix $(ONNXRUNTIME) -c conda-forge --no-deps onnxruntime-cpp
	@touch $@

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check uv
