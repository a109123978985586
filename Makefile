# Each target does its own set-up. The tests need root on Debian 12; `demo` and `build` do not.

CARGO ?= cargo
SEEDS ?= 10000

export CARGO
# The end-to-end tests wait more than they compute, so several files run at once.
export MORTISE_WORKERS ?= 3
# The plugins are built once, here, for every build of the host to embed.
export MORTISE_COMPONENTS := $(CURDIR)/target/components

.PHONY: build dist demo test test-full fuzz lint bench plugins console test-setup unit-tests
# One cargo at a time already uses every core.
.NOTPARALLEL:

## The optimised binary, at target/release/mortise.
build: plugins console
	$(CARGO) build --locked --release --package mortise

## An archive, a Debian package and the SDKs, in target/dist.
dist: build
	scripts/dist.sh target/release/mortise target/dist
	scripts/package-sdks.sh target/dist

## The cellar example, on this machine. An unoptimised binary is ready in half the time.
demo: plugins
	$(CARGO) build --locked --package mortise
	scripts/demo.sh target/debug/mortise

test: unit-tests
	scripts/test-sdks.sh
	scripts/test-console.sh
	scripts/e2e.sh

## `test`, and then the slow suites, with the optimised binary and real OpenStack services.
test-full: test build
	scripts/setup-tests.sh heat layers openstack
	cd plugins && $(CARGO) test --locked --package mortise-plugin-aws
	MORTISE_SEEDS=$(SEEDS) $(CARGO) test --locked --release --package mortise-engine --test engine
	MORTISE_BIN=target/release/mortise scripts/e2e.sh -m full
	MORTISE_BIN=target/release/mortise MORTISE_WORKERS=1 scripts/e2e.sh -m alone

## Ten minutes of each fuzz target.
fuzz:
	scripts/fuzz.sh

lint: test-setup plugins
	scripts/lint-rust.sh
	scripts/lint-scripts.sh
	scripts/deny.sh

## The figures in docs/performance.md.
bench: build test-setup
	scripts/setup-tests.sh peers
	$(CARGO) run --locked --release --package mortise-sandbox --example call_cost -- \
		target/components/value.wasm value '{"value": 1}'
	scripts/bench.sh

# This also leaves target/debug/mortise, built with the same features as the tests.
# The set-up mostly waits for downloads, so it runs beside the first build.
unit-tests:
	scripts/setup-tests.sh & $(MAKE) plugins console; built=$$?; wait $$! && exit $$built
	scripts/build-test-plugins.sh
	$(CARGO) build --locked --workspace --all-targets
	$(CARGO) test --locked --workspace
	cd plugins && $(CARGO) test --locked --workspace --exclude mortise-plugin-aws --exclude mortise-pack

plugins:
	scripts/wasm-toolchain.sh >/dev/null
	scripts/build-plugins.sh

console:
	scripts/build-console.sh

test-setup:
	scripts/setup-tests.sh
