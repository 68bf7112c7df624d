# The tasks that a contributor runs. docs/testing.md says what each one proves.

KGEN_CACHE    ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kgen
KAFKA_VERSION ?= 4.4.0
KAFKA_LIBS    ?= $(KGEN_CACHE)/kafka-$(KAFKA_VERSION)

APICURIO_VERSION ?= 2.3.1.Final
APICURIO         ?= $(KGEN_CACHE)/apicurio-$(APICURIO_VERSION)
PYTHON_VENV      ?= $(KGEN_CACHE)/python
ASYNCAPI_PARSER  ?= $(KGEN_CACHE)/asyncapi-parser

COLLECTOR        ?= $(KGEN_CACHE)/otel-collector/collector
KUBERNETES       ?= $(KGEN_CACHE)/kubernetes
DEBEZIUM_VERSION ?= 3.7.1.Final
DEBEZIUM         ?= $(KGEN_CACHE)/debezium-$(DEBEZIUM_VERSION)
MYSQL_VERSIONS   ?= 8.4 9.6

# The race detector needs cgo, and so a C compiler.
RACE = $(if $(filter 1,$(shell go env CGO_ENABLED)),$(if $(shell command -v $(firstword $(shell go env CC))),-race))

# So that the tests, the linter and the generated projects share one build cache.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

# .ci/run installs the linter and docker-compose there.
export PATH := $(KGEN_CACHE)/bin:$(PATH)

PACKAGES_AT_ONCE = $(shell n=$$(getconf _NPROCESSORS_ONLN); echo $$((n > 4 ? n : 4)))

# The lint target runs vet, so the tests need not.
LINT = golangci-lint run --allow-parallel-runners
TEST = test -vet=off
E2E  = cd e2e && KGEN_KAFKA_LIBS="$(KAFKA_LIBS)" KGEN_APICURIO="$(APICURIO)" KGEN_PYTHON="$(PYTHON_VENV)" KGEN_ASYNCAPI_PARSER="$(ASYNCAPI_PARSER)" go

.PHONY: build install dist test test-plain test-race lint golden pins projects demo kafka servers cluster e2e ecosystem soak simulate bench bench-delay

build:
	go build -o bin/kgen ./cmd/kgen

install:
	go install ./cmd/kgen

dist:
	go run ./internal/dist dist $(PLATFORMS)

# The halves run side by side, so that one compiles while the other waits.
test:
	@$(MAKE) --no-print-directory --jobs=2 --keep-going test-plain test-race

# The race detector would triple the time of these, which mostly start no goroutines of their own.
test-plain:
	go $(TEST) ./asyncapi/... ./cmd/... ./explain/... ./generator/*/ ./profiles/... ./questions/... ./schemas/... ./specs/... ./templates/...
	go $(TEST) -tags synctests ./internal/simulation

# These often wait, so at least four packages run at once.
test-race:
	go $(TEST) $(RACE) -p $(PACKAGES_AT_ONCE) ./engine/... ./generator ./internal/...
	go $(TEST) $(RACE) -run 'AtOnce|Concurrent|WholeModule|AnyProject' ./generator/regen

lint:
	go vet -tags projects,synctests,ecosystem ./...
	$(LINT) --build-tags projects,synctests,ecosystem ./...
	cd e2e && go vet -tags soak,ecosystem ./... && $(LINT) --build-tags soak,ecosystem ./...

golden:
	go test ./generator -run TestGolden -update
	go test ./cmd/kgen -run TestReference -update

pins:
	go run ./templates/pin

projects:
	go $(TEST) -tags projects -timeout 20m $(ARGS) ./templates/

demo: build
	@dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && \
	bin/kgen new "$$dir/deposits" --module example.com/deposits --semantics at-least-once </dev/null >/dev/null && \
	$(MAKE) --no-print-directory -C "$$dir/deposits" demo

kafka:
	e2e/servers/fetch-kafka "$(KAFKA_VERSION)" "$(KAFKA_LIBS)"

servers: kafka
	e2e/servers/fetch-apicurio "$(APICURIO_VERSION)" "$(APICURIO)"
	e2e/servers/fetch-python "$(PYTHON_VENV)"
	e2e/servers/fetch-asyncapi-parser "$(ASYNCAPI_PARSER)"

cluster: kafka
	$(E2E) run ./cmd/cluster

# The tests mostly wait, so more of them run at once than there are cores.
e2e: servers
	$(E2E) $(TEST) -count=1 -parallel 6 -timeout 45m $(ARGS) ./...

ecosystem: servers
	go $(TEST) -count=1 -tags projects,ecosystem -run TestEcosystem -timeout 45m $(ARGS) ./templates/
	cd e2e/servers/collector && go build -o "$(COLLECTOR)" .
	e2e/servers/fetch-kubernetes "$(KUBERNETES)"
	e2e/servers/fetch-debezium "$(DEBEZIUM_VERSION)" "$(KAFKA_VERSION)" "$(DEBEZIUM)"
	for version in $(MYSQL_VERSIONS); do e2e/servers/fetch-mysql $$version "$(KGEN_CACHE)/mysql-$$version" || exit; done
	export KGEN_COLLECTOR="$(COLLECTOR)" KGEN_KUBERNETES="$(KUBERNETES)" KGEN_DEBEZIUM="$(DEBEZIUM)" KGEN_MYSQL_DIRS="$(MYSQL_VERSIONS:%=$(KGEN_CACHE)/mysql-%)" && \
	$(E2E) $(TEST) -count=1 -tags ecosystem -run TestEcosystem -parallel 4 -timeout 45m $(ARGS) .

soak: kafka
	$(E2E) test -count=1 -tags soak -run TestSoak -v -parallel 4 -timeout 90m $(ARGS) .

simulate:
	GOMAXPROCS=1 go $(TEST) -tags synctests -count=1 -v -timeout 60m ./internal/simulation -run TestSchedules -schedules 10000 $(ARGS)
	go $(TEST) -tags synctests -count=1 -v -timeout 60m ./internal/simulation -run TestBrokenEngines -broken

bench: kafka
	export KGEN_CACHE="$(KGEN_CACHE)" && $(E2E) run ./bench $(ARGS)

bench-delay: kafka
	$(E2E) test -run '^$$' -bench . -benchtime 1x -timeout 30m $(ARGS) .
