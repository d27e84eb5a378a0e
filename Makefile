VERSION ?= $(shell sed -n 's/^\#\# \([0-9]\)/\1/p' CHANGELOG.md | head -n 1)
KERNELS ?= 6.1 6.12
VM = $(CURDIR)/internal/lab/vm
export PATH := $(CURDIR)/build:$(CURDIR)/build/prometheus/usr/bin:$(PATH)

# $(call in-lab,VM OPTIONS,PACKAGE AND TEST FLAGS)
in-lab = CGO_ENABLED=0 go test -count=1 -timeout=0 -tags=lab -exec '$(VM) $(1)' $(2)

.PHONY: build test lab-setup unit-test lab-test package-test deploy-test lint package bench soak docs demo
.NOTPARALLEL:

build:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o build/rdmastatd ./cmd/rdmastatd

test: lab-setup unit-test lab-test package-test deploy-test

# The first boot of a kernel installs what the lab needs, and gcc for -race.
lab-setup:
	for kernel in $(KERNELS); do $(VM) -k $$kernel uname -r || exit; done

unit-test:
	go test -race -bench=. -benchtime=1x ./...

lab-test: build
	for kernel in $(KERNELS); do $(call in-lab,-k '$$kernel' -p ports=2 -t 900,./internal/lab/suite $(FLAGS)) || exit; done

package-test:
	for version in 0.0.1 0.0.2; do deploy/package/build.sh $$version build/packages amd64 >/dev/null || exit; done
	$(call in-lab,-s -t 420,./internal/lab/installed $(FLAGS))

deploy-test: build build/prometheus
	go test -count=1 -tags=prometheus ./deploy
	go -C deploy/kubernetes test .

# Unpacked, because installing it would start a server.
build/prometheus:
	mkdir -p build && cd build && apt-get -qq -o APT::Sandbox::User=root download prometheus && dpkg -x prometheus_*.deb prometheus

lint:
	go vet -tags=lab,prometheus ./...
	go -C deploy/kubernetes vet .
	golangci-lint run
	cd deploy/kubernetes && golangci-lint run

package:
	deploy/package/build.sh $(VERSION) dist amd64 arm64

# make bench RDMA_EXPORTER=/path/to/it NODE_EXPORTER=/path/to/it; either may be left out.
bench: build
	$(call in-lab,-n 64 -t 3600,-v ./internal/lab/bench $(FLAGS)) \
		-rdma_exporter='$(abspath $(RDMA_EXPORTER))' -node_exporter='$(abspath $(NODE_EXPORTER))'

SOAK ?= 10m
soak: build
	$(call in-lab,-k $(lastword $(KERNELS)) -n 3 -t 86400,-v ./internal/lab/soak) -duration=$(SOAK)

docs:
	go test ./docs -update

demo: build
	$(VM) -n 4 internal/demo/record.sh >build/recording.jsonl
	mv build/recording.jsonl internal/demo/
