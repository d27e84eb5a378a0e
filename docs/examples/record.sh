#!/bin/bash
# Prints, in base64, a tar archive of the snapshots that the manual's examples are made from.
# Runs in the lab: see the Makefile's examples target.
set -euo pipefail
[[ -d /sys/kernel/debug/connectx ]] || { echo "record.sh runs only in the lab" >&2; exit 1; }
cd "$(mktemp -d)"
hostname gpu17

add() { echo "${*:2}" >"/sys/kernel/debug/connectx/mlx5_$1/1/add"; }
take() { rdmastatd snapshot --read.timeout=30s >"$1.json"; }

# carry NIC PERCENT counts 20 seconds of traffic at that share of 400 Gb/s.
carry() {
	local words=$((2500000000 * $2))
	add "$1" port_xmit_data $words
	add "$1" port_rcv_data $((words - words / 90))
	add "$1" rp_cnp_handled $((4000 + 700 * $1))
	add "$1" rx_prio3_pause_duration $((20000 + 9000 * $1))
	add "$1" rx_corrected_bits_phy 31000
}

take before
for nic in 0 1 3; do carry $nic $((88 - nic)); done
carry 2 31
add 2 rx_crc_errors_phy 5214
add 2 out_of_sequence 4987
sleep 20
take bad-cable

for nic in 0 1 2 3; do carry $nic $((88 - nic)); done
sleep 20
take repaired

echo 1 >/sys/kernel/debug/connectx/mlx5_2/1/down
sleep 2
take port-down
tar -c ./*.json | base64
