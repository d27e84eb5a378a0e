version: "2"
run:
  build-tags: [lab, prometheus]
formatters:
  enable: [gofmt]
linters:
  enable: [depguard, errorlint, misspell, modernize, revive, unconvert]
  exclusions:
    rules:
      - {linters: [revive], text: "QPs should be"} # queue pairs, not queries per second
  settings:
    # Imports run one way: rdmanl, sysfs, ethtool -> counters (asks validate) -> exporter, rules, top.
    depguard:
      rules:
        leaves:
          files: ["**/rdmanl/*.go", "**/counters/catalog/*.go", "**/internal/{lean,memo,release,text,atomicfile}/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/rdmastatd/rdmastatd/internal/memo, github.com/rdmastatd/rdmastatd/internal/nlsocket]
          deny:
            - {pkg: github.com/rdmastatd, desc: these packages import nothing of the project but memo and nlsocket}
        validate:
          files: ["**/validate/*.go", "!$test"]
          list-mode: strict
          allow: [fmt, slices, strings, github.com/rdmastatd/rdmastatd/counters/catalog]
        counters:
          files: ["**/counters/*.go", "**/internal/{ethtool,owner,layout,sysfs,kernel}/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/rdmastatd/rdmastatd/counters/catalog
            - github.com/rdmastatd/rdmastatd/counters/role
            - github.com/rdmastatd/rdmastatd/internal/devlink
            - github.com/rdmastatd/rdmastatd/rdmanl
            - github.com/rdmastatd/rdmastatd/validate
            - github.com/rdmastatd/rdmastatd/internal/kernel
            - github.com/rdmastatd/rdmastatd/internal/layout
            - github.com/rdmastatd/rdmastatd/internal/lean
            - github.com/rdmastatd/rdmastatd/internal/unwrap
            - github.com/rdmastatd/rdmastatd/internal/memo
            - github.com/rdmastatd/rdmastatd/internal/release
            - github.com/rdmastatd/rdmastatd/internal/schedule
            - github.com/rdmastatd/rdmastatd/internal/ethtool
            - github.com/rdmastatd/rdmastatd/internal/owner
            - github.com/rdmastatd/rdmastatd/internal/sysfs
            - github.com/rdmastatd/rdmastatd/internal/text
          deny:
            - {pkg: github.com/rdmastatd, desc: counters knows nothing of who uses it}
        pure:
          files: ["**/counters/ledger*.go", "**/internal/{unwrap,interval}/*.go", "**/internal/check/rules/*.go", "!$test"]
          deny:
            - {pkg: os, desc: the Ledger and the verdict make no system call}
            - {pkg: syscall, desc: the Ledger and the verdict make no system call}
            - {pkg: golang.org/x/sys, desc: the Ledger and the verdict make no system call}
        outputs:
          files: ["**/exporter/*.go", "**/internal/{check/rules,top}/*.go", "!$test"]
          deny:
            - {pkg: github.com/rdmastatd/rdmastatd/internal/sysfs, desc: outputs are given their Readings}
        config:
          files: ["$all", "!**/cmd/rdmastatd/*.go"]
          deny:
            - {pkg: github.com/rdmastatd/rdmastatd/internal/config, desc: every package is given its settings}
        schedule:
          files: ["**/internal/schedule/*.go"]
          list-mode: lax
          allow: [github.com/rdmastatd/rdmastatd/internal/atomicfile]
          deny:
            - {pkg: github.com/rdmastatd, desc: the scheduler knows nothing of what is read}
        readings:
          files: ["**/exporter/*.go", "**/internal/{check/rules,top}/*.go", "!**/exporter/collector.go", "!$test"]
          deny:
            - {pkg: github.com/rdmastatd/rdmastatd/internal/monitor, desc: only the embeddable Collector reads devices by itself}
        prometheus:
          files: ["$all", "!**/exporter/*.go", "!**/cmd/rdmastatd/*.go", "!**/internal/scraped/*.go", "!$test"]
          deny:
            - {pkg: github.com/prometheus/, desc: only the exporter knows Prometheus}
        netlink:
          files: ["$all", "!**/rdmanl/*.go", "!**/internal/{devlink,fakekernel,lab}/*.go", "!$test"]
          deny:
            - {pkg: github.com/mdlayher/netlink, desc: only rdmanl and devlink know the wire}
            - {pkg: github.com/vishvananda/netlink, desc: only rdmanl and devlink know the wire}
