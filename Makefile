# `make run` and `make test` need only Go and make. With npm they also bundle the editor.

GO ?= go
TESTFLAGS ?=
BENCHFLAGS ?=
FAULTS ?= 500
SEED ?= 0
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
ARCH = $(shell $(GO) env GOARCH)
OLD_DEB = $(CURDIR)/bin/trial/old.deb
NEW_DEB = $(CURDIR)/bin/trial/new.deb

# All but the tests compile alike, and so share Go's build cache.
STATIC = CGO_ENABLED=0 GOFLAGS="$$($(GO) env GOFLAGS) -trimpath"

.PHONY: run build test faults mutants bench lint fixtures generate editor
.PHONY: bundle tools dist crosscheck trial-debs trials trial-systemd compatible baselines clean

run: build
	bin/configcenter serve --demo

build: editor
	$(STATIC) $(GO) build -buildvcs=auto -o bin/configcenter ./cmd/configcenter

# gotestsum lists each suite that was skipped for a missing program, which `go test` hides.
# ./test is the longest package, so it starts first.
test: editor
	$(STATIC) $(GO) test -C tools ./...
	$(STATIC) $(GO) build -o bin/tools/ gotest.tools/gotestsum
	bin/tools/gotestsum --format pkgname --format-hide-empty-pkg -- -timeout 20m $(TESTFLAGS) ./test ./...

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
	$(STATIC) $(GO) test ./internal/layers
	for module in $$(git ls-files '*go.mod'); do (cd $$(dirname $$module) && $(STATIC) golangci-lint run) || exit; done
	shellcheck --external-sources --check-sourced $$(git grep -lE '^#!/.*[/ ](ba)?sh$$' -- ':!*.go' ':!*.md')
	cd web && npm run --silent check

# Adds test/fixtures/testdata/$(SET).zip. See docs/formats.md.
fixtures:
	$(GO) test ./test/fixtures -count 1 -run TestWriteASet -set '$(or $(SET),$(error name the set, as in: make fixtures SET=v2))'

generate:
	$(STATIC) $(GO) tool templ generate -path web/templates -log-level error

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

# tools/ is a module of its own, so that importers of client do not inherit what it needs.
tools:
	$(STATIC) $(GO) build -C tools -o ../bin/tools/ tool ./...

# Unlike `editor` this must succeed, and it lists what went into the bundle.
bundle: web/node_modules
	cd web && npm run --silent build -- --metafile=../bin/editor-inputs.json

dist: tools bundle
	packaging/dist.sh $(PLATFORMS)

crosscheck: tools
	bin/tools/crosscheck windows/amd64 darwin/arm64

# Two packages of one build, for the trials to install and upgrade to.
trial-debs: tools bundle
	rm -rf bin/trial
	packaging/stage.sh linux/$(ARCH) bin/trial/stage
	packaging/deb.sh bin/trial/stage $(ARCH) 0.0.1-rc.1 "$(OLD_DEB)"
	packaging/deb.sh bin/trial/stage $(ARCH) 0.0.1 "$(NEW_DEB)"

trials: trial-debs
	packaging/trials/deb.sh "$(OLD_DEB)" "$(NEW_DEB)"
	$(STATIC) packaging/trials/git.sh

trial-systemd: trial-debs
	packaging/trials/systemd.sh "$(OLD_DEB)" "$(NEW_DEB)"

# The commands and flags are compared by a test of cmd/configcenter.
compatible: build tools
	$(STATIC) api/baselines.sh check

baselines: build tools
	$(STATIC) api/baselines.sh record
	$(STATIC) $(GO) test ./cmd/configcenter -run Baseline -record

clean:
	rm -rf bin dist web/node_modules web/static/bundle
