# Needs Go, a C compiler, Python 3.10 or later, JDK 17 and Maven. Each target sets up whatever else it uses.
PYTHON ?= python3
GO ?= go
FUZZTIME ?= 10s
export GO

BIN := .venv/bin
LIBRARY := $(shell . scripts/platform.sh && echo $$library)
TOOLS := $(CURDIR)/tests/tools
# The packages in which goroutines share state.
CONCURRENT := ./core ./core/internal/work ./core/internal/budget ./core/internal/compact ./core/internal/rewrite \
	./core/internal/table/... ./core/internal/cleanup ./core/internal/extsort ./core/internal/index
PIP := -m pip install --quiet --disable-pip-version-check
JAVA_TARGETS := bindings/java/core/target bindings/java/spark/*/target
MVN := mvn --batch-mode --no-transfer-progress --file bindings/java -Dlancecompact.prebuilt="$(CURDIR)/build"
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
GOLANGCI_VERSION := 2.15.0
GOLANGCI ?= $(if $(findstring version $(GOLANGCI_VERSION) ,$(shell golangci-lint version 2>/dev/null)),\
	$(shell command -v golangci-lint),build/tools/$(GOLANGCI_VERSION)/golangci-lint)

.PHONY: dist qemu test-dist test-arm64 build dev venv servers browser demo test test-go test-python test-java test-release test-latest generate lint lint-java bench bench-all bench-upkeep bench-lake bench-peers bench-sorted bench-costs bench-cluster spark-classpath bench-java bench-s3 bench-ray soak soak-watch fuzz clean help

build: ## the library and the command, in build/
	scripts/build.sh build

dev: build .venv/.editable ## rebuild what .venv imports and runs
	@ln -sf ../../../../build/$(LIBRARY) bindings/python/src/lancecompact/$(LIBRARY)
	@ln -sf ../../build/lancecompact $(BIN)/lancecompact

dist: build/dist-tools/.installed ## wheels, jars and archives for every platform, in dist/
	rm -rf $(JAVA_TARGETS)
	build/dist-tools/bin/python scripts/dist.py

qemu: ## install Debian's qemu-user, and the arm64 C library for it
	@command -v qemu-aarch64 >/dev/null && test -d /usr/aarch64-linux-gnu/lib || \
		{ $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq --no-install-recommends qemu-user libc6-arm64-cross; }

venv: .venv/.installed ## .venv with stock Lance and the tools

servers: .venv/.installed ## install the S3, Azure, Google and DynamoDB servers that tests start
	$(BIN)/python tests/tools/servers.py install

browser: ## install Debian's Chromium, for the test of the status page, unless one is on the PATH
	@command -v chromium >/dev/null || { $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq --no-install-recommends chromium; }

demo: dev ## compact a fragmented table and show before and after
	@$(BIN)/python bench/demo.py

test: test-go test-python test-java test-release ## all tests

test-go: venv servers
	$(GO) test $$($(GO) list ./... | grep -vxF "$$($(GO) list $(CONCURRENT))")
	$(GO) test -race -timeout 20m $(CONCURRENT)

test-python: venv dev browser ## the Python, command line, C and packaging tests; ARGS="-k name"
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --ignore tests/release $(ARGS)

test-java: dev ## the Java and Spark tests; installs the jars in your Maven repository
	$(MVN) install
	$(BIN)/python -m pytest bindings/java/tests

test-release: venv dev ## fail if a program or a file of the last release would break; ARGS="-k java"
	$(BIN)/python -m pytest tests/release $(ARGS)

test-dist: dist qemu venv ## install each package outside the checkout and run it; those for arm64 under qemu
	$(BIN)/python -m pytest scripts/tests $(ARGS)

test-arm64: qemu venv servers ## the Go tests under qemu; ARGS="./core/internal/codec"
	GOARCH=arm64 TEST_EMULATOR=qemu-aarch64 $(GO) test -exec qemu-aarch64 -timeout 2h $(or $(ARGS),./core/...)

test-latest: ## fail on anything in the newest pylance and LanceDB that we don't know
	$(PYTHON) -m venv --clear build/latest
	build/latest/bin/python $(PIP) pylance lancedb numpy pytest .
	build/latest/bin/python -m pytest tests/latest tests/test_lancedb.py $(ARGS)

generate: .venv/.installed ## make the generated files again
	scripts/generate.sh

lint: .venv/.installed $(GOLANGCI) lint-java ## golangci-lint, ruff, mypy and javac, and that generated files are current
	scripts/generate.sh --check
	$(GOLANGCI) run
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lint-java: ## compile all Java afresh, with javac's warnings as errors
	rm -rf $(JAVA_TARGETS)
	$(MVN) --quiet -Dexec.skip -Dmaven.compiler.failOnWarning test-compile

bench: dev ## time us beside stock Lance; ARGS="trickle --scale 0.1 --rounds 1"
	@$(BIN)/python bench/bench.py $(ARGS)

bench-all: ## every benchmark that the manual reports, in one run
	@bench/all.sh

bench-upkeep: dev ## time maintain beside stock Lance, round after round; ARGS="--rounds 8 --stable-ids"
	@$(BIN)/python bench/bench_upkeep.py $(ARGS)

bench-lake: dev ## time a pass over many LanceDB tables, or an idle watch; ARGS="pass --store s3" or ARGS="idle"
	@PYTHONPATH="$(TOOLS)" $(BIN)/python bench/bench_lake.py $(ARGS)

bench-peers: dev build/peers/.installed ## time our builds beside faiss, usearch and tantivy; ARGS="hnsw_128 --rounds 1"
	@PYTHONPATH="$(CURDIR)/bindings/python/src" build/peers/bin/python bench/bench_peers.py $(ARGS)

bench-costs: dev ## the CPU time of each part of a cluster's compaction
	@$(BIN)/python bench/bench_costs.py

bench-sorted: dev ## time stock Lance's queries before and after our sort, locally and on an S3 server
	@PYTHONPATH="$(TOOLS)" $(BIN)/python bench/bench_sorted.py $(ARGS)

bench-s3: dev ## time us beside stock Lance on an S3 server; ARGS="trickle --delay 50"
	@PYTHONPATH="$(TOOLS)" $(BIN)/python bench/bench_s3.py $(ARGS)

bench-ray: dev build/lance-ray/.installed ## time us beside lance-ray on a local cluster; ARGS="database --rounds 1"
	@PYTHONPATH="$(CURDIR)/bindings/python/src:$(TOOLS)" build/lance-ray/bin/python bench/bench_ray.py $(ARGS)

bench-java: spark-classpath ## time Spark beside the Lance connector, and Java beside C; ARGS="spark --rounds 1"
	@$(BIN)/python bench/bench_java.py $(ARGS)

bench-cluster: spark-classpath build/lance-ray/.installed ## time one worker and two, on Ray and Spark; ARGS="ray:2 --scale 1"
	@PYTHONPATH="$(CURDIR)/bindings/python/src:$(TOOLS)" build/lance-ray/bin/python bench/bench_cluster.py $(ARGS)

spark-classpath: dev
	@$(MVN) --quiet -DskipTests --projects spark/spark-3.5 --also-make \
		-Dmdep.outputFile="$(CURDIR)/bindings/java/spark/spark-3.5/target/classpath" \
		package org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath

soak: dev ## ten minutes beside stock writers, locally and then on S3; ARGS="--seconds 60 --store local --engine stock"
	@PYTHONPATH="$(TOOLS)" $(BIN)/python tests/soak/soak.py $(ARGS)

soak-watch: dev ## twenty minutes of watch beside LanceDB writers and readers; ARGS="--seconds 60 --tables 10"
	@$(BIN)/python tests/soak/soak_watch.py $(ARGS)

fuzz: .venv/.installed ## run each Go fuzz target for FUZZTIME
	scripts/fuzz.sh $(FUZZTIME)

clean: ## remove what the build made
	rm -rf build dist $(JAVA_TARGETS) .venv bindings/python/src/lancecompact/$(LIBRARY)

help:
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' Makefile | expand -t 14

.venv/.installed: scripts/requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python $(PIP) -r $<
	@touch $@

.venv/.editable: pyproject.toml core/doc.go | .venv/.installed build
	$(BIN)/python $(PIP) --no-build-isolation --editable .
	@touch $@

# lance-ray brings pandas, which would slow every import of pylance in .venv.
# lance-ray does not import beside pylance 15.
build/lance-ray/.installed: scripts/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) $$(grep '^ray[=[]' $<) lance-ray==0.5.0 pylance==14.0.2 wordfreq
	@touch $@

build/dist-tools/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) hatchling ziglang==0.15.2 auditwheel
	@touch $@

build/peers/.installed: scripts/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) --constraint $< pylance wordfreq faiss-cpu==1.16.1 usearch==2.26.6 tantivy==0.27.0 \
		onnxruntime==1.32.0 tokenizers==0.23.3 huggingface_hub
	@touch $@

build/tools/%/golangci-lint:
	GOBIN="$(CURDIR)/$(@D)" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$*
