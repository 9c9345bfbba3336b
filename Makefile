# Programs that the tests need, and the linter, are installed here if missing.
export PATH := $(PATH):$(CURDIR)/.tools/bin

MODULES = $(patsubst %/go.mod,%,$(shell find . -name go.mod -not -path './.*' -not -path '*/testdata/*' | sort))
ENSURE := sh internal/scripts/ensure-programs

.PHONY: demo build image manifests docs test e2e conformance bench soak vet lint apidiff

# The main job on the example manifests. It needs no cluster.
demo:
	go run ./examples/routefeed routes -f examples/manifests
	go run ./examples/routefeed match -f examples/manifests http://shop.example.com/cart/42

# Without these tags the linker must keep every method, for Go plugins and gRPC's
# debug pages. The command uses neither.
TAGS = grpcnotrace,kustomize_disable_go_plugin_support

# Compiles everything, and puts the command in bin/.
build:
	go build ./...
	go build -tags $(TAGS) -o bin/routefeed ./examples/routefeed

# Writes the container image to an archive. It needs no container engine.
IMAGE ?= routefeed:dev
IMAGE_FILE ?= bin/routefeed-image.tar
image:
	mkdir -p $(dir $(IMAGE_FILE))
	go run -C internal/lab ./image -build-tags $(TAGS) -tag $(IMAGE) $(if $(ARCH),-arch $(ARCH)) $(CURDIR) $(abspath $(IMAGE_FILE))

# Writes the chart's roles and CRD, and the kustomize files, from their sources.
manifests:
	$(ENSURE) helm
	go build -o bin/routefeed ./examples/routefeed
	sh internal/scripts/write-manifests $(CURDIR)/bin/routefeed examples

# Writes the manual's generated tables, and the output in its console blocks.
docs:
	go test ./resolve/nginx -run Reference -update
	go test ./internal/manual -update

# Narrow it with, say: make test PACKAGES=./source/kube TESTFLAGS='-run CRD -v'
PACKAGES ?= ./...
test:
	$(ENSURE) kube-apiserver etcd valkey-server kubectl
	go test -race -timeout 20m $(TESTFLAGS) $(PACKAGES)
	$(if $(filter ./...,$(PACKAGES)),go test -C examples/plugin -race $(TESTFLAGS) ./...)
	$(if $(filter ./...,$(PACKAGES)),go test -race=false $(TESTFLAGS) ./internal/relay) # whose system calls differ under -race

# The tests that need a browser, a network namespace or further servers.
e2e:
	$(ENSURE) kube-apiserver etcd valkey-server kubectl prometheus kustomize helm traefik
	go test -C internal/lab -race -count=1 -timeout 20m $(TESTFLAGS) ./e2e/...

# The upstream Gateway API suite, against the built command.
REPORT ?= bin/conformance.yaml
conformance:
	$(ENSURE) kube-apiserver etcd kube-controller-manager
	mkdir -p $(dir $(REPORT))
	go test -C internal/lab -count=1 -timeout 20m $(TESTFLAGS) ./conformance -args -report=$(abspath $(REPORT))

# Narrow it with, say: make bench BENCH=table BENCHFLAGS='-routes 10000 lookup'
BENCH ?= table growth tools nginx convert valkey proxy stream haproxy
bench: export ROUTEFEED_COMMAND ?= $(CURDIR)/bin/routefeed
bench: build
	$(if $(filter valkey,$(BENCH)),$(ENSURE) valkey-server)
	$(if $(filter proxy,$(BENCH)),$(ENSURE) kube-apiserver etcd traefik)
	$(if $(filter stream,$(BENCH)),$(ENSURE) haproxy)
	for name in $(BENCH); do go run -C internal/lab ./bench/$$name $(BENCHFLAGS) || exit; done

# Ten minutes of churn under traffic. Shorten it with SOAKFLAGS='-duration 1m'.
soak:
	$(ENSURE) kube-apiserver etcd
	go run -C internal/lab ./soak $(SOAKFLAGS)

vet:
	for module in $(MODULES); do (cd $$module && go vet ./...) || exit; done

lint:
	$(ENSURE) golangci-lint
	for module in $(MODULES); do (cd $$module && golangci-lint run ./...) || exit; done

# Fails on a change that would break a program which follows the last release's docs.
RELEASE ?= 1306cab4825ac84677959416e5bd1d3116662613
apidiff:
	sh internal/scripts/apidiff $(RELEASE)
