# Read by build.sh, in a directory that holds the files to install.
name: rdmastatd
arch: ${ARCH}
version: ${VERSION}
section: net
priority: optional
maintainer: The rdmastatd project <rdmastatd@users.noreply.github.com>
homepage: https://github.com/rdmastatd/rdmastatd
description: |
  exact RDMA counters for Prometheus, and a node health check
  rdmastatd reads the hardware counters of RDMA adapters over netlink, checks
  the layout of each dynamic counter before the kernel sums it, and exports
  totals that survive 32-bit wraps. It can name the job behind each error.
umask: 0o022
contents:
  - {src: usr, dst: /usr, type: tree, packager: deb}
  # A tree would make the rpm own /usr/bin and the like.
  - {src: usr/bin/*, dst: /usr/bin/, packager: rpm}
  - {src: usr/lib/systemd/system/*, dst: /usr/lib/systemd/system/, packager: rpm}
  - {src: usr/lib/udev/rules.d/*, dst: /usr/lib/udev/rules.d/, packager: rpm}
  - {src: usr/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/, packager: rpm}
  - {src: usr/share/zsh/vendor-completions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {src: usr/share/man/man1/*, dst: /usr/share/man/man1/, packager: rpm}
  - {src: usr/share/rdmastatd, dst: /usr/share/rdmastatd, type: tree, packager: rpm}
  - {src: usr/share/doc/rdmastatd, dst: /usr/share/doc/rdmastatd, type: tree, packager: rpm}
  - {dst: /etc/rdmastatd, type: dir}
  # Leave this file as it was released. If it changes, dpkg stops the upgrade of each
  # node whose administrator has edited it, to ask which version to keep.
  - {src: etc/rdmastatd/config.yml, dst: /etc/rdmastatd/config.yml, type: config|noreplace}
  - {src: package/deb/lintian-overrides, dst: /usr/share/lintian/overrides/rdmastatd, packager: deb}
  - {src: package/deb/copyright, dst: /usr/share/doc/rdmastatd/copyright, packager: deb}
  - {src: changelog.gz, dst: /usr/share/doc/rdmastatd/changelog.gz, packager: deb}
rpm:
  buildhost: rdmastatd
overrides:
  deb:
    scripts:
      postinstall: package/deb/postinst
      preremove: package/deb/prerm
      postremove: package/deb/postrm
  rpm:
    scripts:
      postinstall: package/rpm/post
      preremove: package/rpm/preun
      postremove: package/rpm/postun
