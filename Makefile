# Programs that the tests need, and the linter, are installed here if missing.
export PATH := $(PATH):$(CURDIR)/.tools/bin

MODULES = $(patsubst %/go.mod,%,$(shell find . -name go.mod -not -path './.*' -not -path '*/testdata/*' | sort))
GOLANGCI_LINT_VERSION := 2.15.0

.PHONY: demo build test vet lint

# The main job on the example manifests. It needs no cluster.
demo:
	go run ./examples/routefeed routes -f examples/manifests
	go run ./examples/routefeed match -f examples/manifests http://shop.example.com/cart/42

# Compiles everything, and puts the command in bin/.
build:
	go build ./...
	go build -o bin/routefeed ./examples/routefeed

# Narrow it with, say: make test PACKAGES=./source/kube TESTFLAGS='-run CRD -v'
PACKAGES ?= ./...
test:
	sh internal/scripts/ensure-programs kube-apiserver etcd
	go test -race $(TESTFLAGS) $(PACKAGES)

vet:
	for module in $(MODULES); do (cd $$module && go vet ./...) || exit; done

lint:
	linter=$$(sh internal/scripts/ensure-linter $(GOLANGCI_LINT_VERSION)) && \
	for module in $(MODULES); do (cd $$module && "$$linter" run ./...) || exit; done
