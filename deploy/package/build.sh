#!/bin/bash
# build.sh VERSION OUTDIR ARCH... writes a deb, an rpm and a tar.gz for each
# architecture, and their checksums. The same commit gives the same bytes.
set -euo pipefail
umask 022
mkdir -p "$2"
out=$(realpath "$2")
cd "$(dirname "$0")/../.."
export VERSION=$1 LC_ALL=C TZ=UTC CGO_ENABLED=0
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}

stage=$(mktemp -d) && trap 'rm -rf "$stage"' EXIT
nfpm=$(go -C deploy/package tool -n nfpm)

build() { go build -trimpath -buildvcs=false -ldflags="-s -w -X main.version=$VERSION" -o "$1" ./cmd/rdmastatd; }
put() { install -D -m 644 -t "$stage/$1" "${@:2}"; }
generate() { "$stage/native" "$1" | install -D -m 644 /dev/stdin "$stage/$2"; }

build "$stage/native"
put etc/rdmastatd deploy/config.yml
put usr/lib/systemd/system systemd/*.{service,socket,timer}
put usr/lib/udev/rules.d systemd/*.rules
put usr/share/rdmastatd deploy/prometheus/rdmastatd.rules.yml deploy/grafana/*.json deploy/nhc/* deploy/node-problem-detector/*
install -t "$stage/usr/share/rdmastatd" deploy/slurm/rdmastatd-* # each link becomes a copy
put usr/share/doc/rdmastatd README.md CHANGELOG.md
put usr/share/doc/rdmastatd/docs docs/*.{md,png}
put usr/share/doc/rdmastatd/docs/examples docs/examples/*.{json,yml}
# The files that the manual links to, at the paths that the links have.
grep -oh '](\.\./deploy/[^)#]*' docs/*.md | cut -c6- | sort -u | while read -r file; do
	put "usr/share/doc/rdmastatd/${file%/*}" "$file"
done
generate --completion-script-bash usr/share/bash-completion/completions/rdmastatd
generate --completion-script-zsh usr/share/zsh/vendor-completions/_rdmastatd
generate --help-man usr/share/man/man1/rdmastatd.1
gzip -9n "$stage/usr/share/man/man1/rdmastatd.1"
printf 'rdmastatd (%s) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' "$VERSION" \
	"$(sed -n 's/^maintainer: //p' deploy/package/nfpm.yaml)" "$(date -R -d "@$SOURCE_DATE_EPOCH")" | gzip -9n >"$stage/changelog.gz"
cp -r deploy/package "$stage/"

for ARCH in "${@:3}"; do
	export ARCH
	GOARCH=$ARCH build "$stage/usr/bin/rdmastatd"
	find "$stage" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
	for format in deb rpm; do
		(cd "$stage" && "$nfpm" package -f package/nfpm.yaml -p $format -t "$out")
	done
	name=rdmastatd_${VERSION}_$ARCH
	tar -C "$stage" --sort=name --owner=0 --group=0 --numeric-owner --transform "s,^,$name/," -c etc usr | gzip -n >"$out/$name.tar.gz"
done
cd "$out" && sha256sum rdmastatd[-_]"$VERSION"[-_]* >SHA256SUMS
