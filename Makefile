# `make run` and `make test` need only Go and make. With npm they also bundle the editor.

GO ?= go
TESTFLAGS ?=
BENCHFLAGS ?=
FAULTS ?= 500
SEED ?= 0

.PHONY: run build test faults mutants bench lint generate editor clean

run: build
	bin/configcenter serve --demo

build: editor
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/configcenter ./cmd/configcenter

# gotestsum lists each suite that was skipped for a missing program, which `go test` hides.
test: editor
	$(GO) tool gotestsum --format pkgname --format-hide-empty-pkg -- -timeout 20m $(TESTFLAGS) ./...

# The long fault campaign. SEED=0 takes a seed from the clock.
faults:
	$(GO) test ./test/faults -run TestCampaign -v -count=1 -timeout 0 -faults $(FAULTS) -seed $(SEED) $(TESTFLAGS)

# Shows that the campaign's checkers catch deliberately broken builds.
mutants:
	$(GO) test ./test/faults -run TestMutants -v -count=1 -timeout 1h -mutants $(TESTFLAGS)

# bench/fleet is a module of its own, so that the peers' client libraries stay out of go.mod.
bench: build
	$(GO) build -C bench/fleet -o ../../bin/fleet-bench .
	bin/fleet-bench $(BENCHFLAGS)

lint: web/node_modules
	$(GO) test ./internal/layers
	golangci-lint run
	cd bench/fleet && golangci-lint run
	cd web && npm run --silent check

generate:
	$(GO) tool templ generate -path web/templates -log-level error

web/node_modules: web/package.json web/package-lock.json
	cd web && npm ci --silent --no-audit --no-fund
	touch $@

editor:
	@if ! command -v npm >/dev/null; then \
		echo "npm is not installed: the console will edit in a plain text area"; \
	elif ! { $(MAKE) --silent web/node_modules && cd web && npm run --silent build; }; then \
		echo "the editor could not be bundled: the console will edit in a plain text area"; \
		test -z "$$CI"; \
	fi

clean:
	rm -rf bin dist web/node_modules web/static/bundle
