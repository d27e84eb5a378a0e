#!/bin/bash
# serve.sh log|metrics prints the log or one scrape of the demo, for the manual.
set -eu
log=$(mktemp)
JOURNAL_STREAM=1 rdmastatd --demo --web.listen-address=127.0.0.1:0 2>"$log" &
trap 'kill $!; rm "$log"' EXIT
until grep -q 'found devices' "$log" && grep -q 'Listening on' "$log"; do
	kill -0 $! || { cat "$log"; exit 1; }
	sleep 0.05
done
if [[ $1 == log ]]; then
	cat "$log"
else
	exec 3<>"/dev/tcp/127.0.0.1/$(sed -n 's/.*Listening on.*://p' "$log")"
	printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
	cat <&3
fi
