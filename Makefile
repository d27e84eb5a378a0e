VERSION ?= $(shell sed -n 's/^\#\# \([0-9]\)/\1/p' CHANGELOG.md | head -n 1)
KERNELS ?= 6.1 6.12
# How many virtual machines run side by side.
JOBS ?= 2
VM = $(CURDIR)/internal/lab/vm
export PATH := $(CURDIR)/build:$(CURDIR)/build/prometheus/usr/bin:$(PATH)

# $(call in-lab,VM OPTIONS,PACKAGE AND TEST FLAGS)
in-lab = CGO_ENABLED=0 go test -count=1 -timeout=0 -tags=lab -exec '$(VM) $(1)' $(2)

.PHONY: build test test-kernels lab-setup model-test unit-test lab-test lab-suite package-test slurm-test deploy-test lint package bench soak docs demo examples upgrade-test
.NOTPARALLEL:

build:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o build/rdmastatd ./cmd/rdmastatd

test: lab-setup unit-test lab-test package-test slurm-test deploy-test

test-kernels:
	$(MAKE) lab-setup model-test lab-test KERNELS='5.10 6.1 6.12 newest'

# The first boot of a kernel installs what the lab needs, and gcc for -race.
lab-setup:
	for kernel in $(KERNELS); do $(VM) -k $$kernel -n 0 uname -r || exit; done

model-test:
	for kernel in $(KERNELS); do $(VM) -c -k $$kernel -n 1 -p ports=2 -t 900 internal/lab/selftest || exit; done

unit-test:
	go test -race -bench=. -benchtime=1x ./...

# Every kernel runs even if one fails, and each line of output begins with its kernel.
lab-test: build build/prometheus
	printf '%s\n' $(KERNELS) | xargs -P $(JOBS) -n 1 bash -o pipefail -c '$(MAKE) -s lab-suite KERNEL=$$0 2>&1 | sed -u "s/^/$$0: /"'

lab-suite:
	$(call in-lab,-c -k $(KERNEL) -p ports=2 -t 3600,./internal/lab/suite $(FLAGS))
	$(call in-lab,-c -k $(KERNEL) -n 0,./internal/lab/nocards $(FLAGS))

package-test:
	for version in 0.0.1 0.0.2; do deploy/package/build.sh $$version build/packages amd64 >/dev/null || exit; done
	$(call in-lab,-c -s -t 900,./internal/lab/installed $(FLAGS))

slurm-test: build build/slurm
	$(call in-lab,-c -n 2 -t 900,./internal/lab/slurm $(FLAGS))

# Unpacked, because installing it would start servers. The test copies it into the guest.
build/slurm:
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && apt-get -qq -o APT::Sandbox::User=root download slurmctld slurmd slurm-client slurm-wlm-basic-plugins \
		libhwloc15 libnuma1 libreadline8 && for deb in *.deb; do dpkg -x $$deb . && rm $$deb || exit; done
	mv $@.new $@

# Builds release 0.1.0 from its commit, so it needs the repository's history.
upgrade-test:
	rm -rf build/0.1.0 && mkdir -p build/0.1.0 && git archive 40b8325 | tar -x -C build/0.1.0
	SOURCE_DATE_EPOCH=1 build/0.1.0/deploy/package/build.sh 0.1.0 build/packages amd64 >/dev/null
	deploy/package/build.sh 999.0.0 build/packages amd64 >/dev/null
	$(call in-lab,-c -s -t 900,./internal/lab/upgraded $(FLAGS))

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
CARDS ?= 64
VFS ?= 0
bench: build
	$(call in-lab,-k $(lastword $(KERNELS)) -n $(CARDS) -p vfs=$(VFS) -t 7200,-v ./internal/lab/bench $(FLAGS)) \
		-rdma_exporter='$(abspath $(RDMA_EXPORTER))' -node_exporter='$(abspath $(NODE_EXPORTER))'

SOAK ?= 10m
soak: build
	$(call in-lab,-k $(lastword $(KERNELS)) -n 4 -t 86400,-v ./internal/lab/soak) -duration=$(SOAK)

docs:
	UPDATE_DOCS=1 go test -count=1 -run='^TestDocs' ./...

demo: build
	$(VM) -n 4 internal/demo/record.sh >build/recording.jsonl
	mv build/recording.jsonl internal/demo/

examples: build
	$(VM) -n 4 docs/examples/record.sh | base64 -di | tar -x --no-same-owner -C docs/examples
	$(MAKE) docs
