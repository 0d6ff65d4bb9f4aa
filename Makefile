PREFIX ?= $(HOME)/.local
CARGO ?= cargo
CARGO_TARGET_DIR ?= target
SHELL := bash

# Each scripts/test-NAME.sh installs what it needs, and is the target test-NAME.
SUITES := $(patsubst scripts/%.sh,%,$(wildcard scripts/test-*.sh))
LINUX_SUITES := test-container test-desktop test-job
LINUX := $(filter Linux,$(shell uname))
TOOLS := target/lint-venv

.PHONY: test test-rust $(SUITES) lint lint-rust lint-desktop lint-workbench lint-python
.PHONY: workbench release install bench
# The suites share one target folder and one package manager.
.NOTPARALLEL:

test: test-rust $(if $(LINUX),$(SUITES),$(filter-out $(LINUX_SUITES),$(SUITES)))

test-rust:
	$(CARGO) test --workspace --locked --no-fail-fast

# Built as the tests build it, since any other set of features would compile most crates again.
$(SUITES): test-%:
	$(CARGO) test --workspace --locked --no-run --quiet
	BELAY_BIN="$(abspath $(CARGO_TARGET_DIR))/debug/belay" scripts/test-$*.sh

lint: lint-rust lint-workbench lint-python lint-desktop

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings

lint-desktop:
	. scripts/workbench-env.sh && need_desktop_build_tools
	cd desktop && $(CARGO) fmt --check && $(CARGO) clippy --all-targets --locked -- -D warnings

lint-workbench:
	. scripts/workbench-env.sh && need_node_modules
	npm --prefix workbench run --silent check

lint-python: $(TOOLS)/installed
	$(TOOLS)/bin/ruff check
	$(TOOLS)/bin/ruff format --check
	$(TOOLS)/bin/mypy

$(TOOLS)/installed: .ci/requirements.txt
	python3 -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

workbench: workbench/dist/index.html

# Only when it has changed, since belay embeds it and takes minutes to link.
workbench/dist/index.html: $(shell find workbench/src workbench/public) $(wildcard workbench/*.*) protocol/types.ts
	. scripts/workbench-env.sh && need_node_modules
	npm --prefix workbench run --silent build -- --logLevel warn

release: workbench
	BELAY_WORKBENCH_DIR="$(CURDIR)/workbench/dist" $(CARGO) build --release --locked -p belay

install: release
	packaging/install-tree.sh "$(CARGO_TARGET_DIR)/release/belay" "$(DESTDIR)$(PREFIX)"

bench:
	bench/run.sh
