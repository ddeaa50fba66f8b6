SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MODULES := . examples test
# The compiler, the linter and the tests are all faster with fewer collections.
export GOGC ?= 400
SERVERS := KUBEBUILDER_ASSETS=$$(hack/servers.sh); export KUBEBUILDER_ASSETS

LIBRARY := github.com/safedelete/safedelete
# Tests wait for servers much of the time, so more run at once than there are cores. `make vet` vets.
TEST := test -vet=off -p 3 -parallel 4 -timeout 20m

.PHONY: test race sim conformance demo explore bench matrix alerts lint vet generate

# The library has other versions than the other two modules, so it shares no compiled package and can run beside them.
test: ## Every module's tests but test/moto, on a real API server.
	@$(SERVERS); failed=0; \
	go $(TEST) ./... & library=$$!; \
	for m in examples test; do go -C $$m $(TEST) ./... || failed=1; done; \
	wait $$library || failed=1; exit $$failed

# The library is built as the examples build it, so that Kubernetes is compiled with -race only once,
# and the library is also tested with the controller-runtime that providers use today.
race: ## The tests of what is concurrent, with the race detector.
	@$(SERVERS); \
	go -C examples $(TEST) -race ./privatelink $(LIBRARY)/{finalize/...,leftover,pause,retry,terminal}

sim: ## The simulation: LIFECYCLES of them from the seed FIRST, or the one of SEED and TRAITS.
	@go -C test test -vet=off -count=1 -v -timeout 0 -run '^TestLifecycles$$' ./sim \
		-lifecycles '$(if $(SEED),1,$(or $(LIFECYCLES),100000))' -seed '$(or $(SEED),$(FIRST),0)' -traits '$(TRAITS)'

conformance: ## test/moto: the AWS rule and the vpcendpoint example, against moto.
	@$(SERVERS); test/moto/run $(ARGS)

demo: ## The machine example, through a pause, an outage and a stripped finalizer.
	@$(SERVERS); \
	echo "Building the demo. The first build compiles Kubernetes' client libraries, which takes a few minutes..."; \
	go -C examples build -o ../.tools/demo ./cmd/demo; \
	cd examples; exec ../.tools/demo

explore: ## deletetest on the examples, and on reconcilers with known bugs.
	@go -C examples run ./cmd/explore $(ARGS)

bench: ## The benchmarks, on a real API server.
	@$(SERVERS); go -C test test -run '^$$' -bench '$(or $(BENCH),.)' -timeout 30m -p 1 ./bench ./waiting
	@go test -run '^$$' -bench '$(or $(BENCH),.)' ./leftover
	@go -C examples test -run '^$$' -bench '$(or $(BENCH),.)' ./explore

matrix: ## The library's tests with each supported controller-runtime, or with those in VERSIONS.
	@$(SERVERS); test/matrix/run $(VERSIONS)

alerts: ## Test the Prometheus rules.
	@hack/promtool.sh test rules config/prometheus/rules_test.yaml

# The tag brings in test/moto.
lint: ## golangci-lint on all code, tests too.
	@for m in $(MODULES); do (cd $$m && "$(CURDIR)/hack/golangci-lint.sh" run --build-tags moto ./...); done

vet: ## go vet on every module.
	@for m in $(MODULES); do go -C $$m vet -tags moto ./...; done

generate: ## The examples' deep copies, CRDs and RBAC.
	cd examples && go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.21.0 \
		object crd rbac:roleName=safedelete-examples paths=./... output:crd:dir=config/crd output:rbac:dir=config/rbac
