#!/bin/bash
# Prints the demo's recording. Runs in the lab: see the Makefile's demo target.
set -euo pipefail

add() { echo "${*:2}" >"/sys/kernel/debug/connectx/mlx5_$1/1/add"; }

# One second of a training job, with one rail that loses a few packets.
traffic() {
	for nic in 0 1 2 3; do
		local words=$((9000000000 - nic * 700000000))
		add $nic port_xmit_data $words
		add $nic port_rcv_data $((words - 200000000))
		add $nic port_xmit_packets $((words / 1024))
		add $nic port_rcv_packets $((words / 1040))
		add $nic tx_prio3_bytes $((words * 4))
		add $nic rx_prio3_bytes $((words * 4 - 800000000))
		add $nic rx_write_requests $((190000 - nic * 9000)) all
		add $nic rx_read_requests 1200 all
		add $nic np_ecn_marked_roce_packets $((900 + nic * 400))
		add $nic np_cnp_sent $((300 + nic * 100))
		add $nic rp_cnp_handled $((250 + nic * 120))
		add $nic rx_prio3_pause $((20 + nic * 10))
		add $nic rx_prio3_pause_duration $((900 + nic * 2500))
	done
	add 2 packet_seq_err 2 4
	add 2 out_of_sequence 1 4
}

hold() { # JOB NIC
	local cgroup=/sys/fs/cgroup/system.slice/slurmstepd.scope/job_$1/step_0/user/task_0
	mkdir -p "$cgroup"
	read -r _ < <(echo $BASHPID >"$cgroup/cgroup.procs" && exec setpriv --reuid=$((1000 + $1 % 10)) qphold "mlx5_$2" 16)
}

[[ -d /sys/kernel/debug/connectx ]] || { echo "record.sh runs only in the lab" >&2; exit 1; }
hostname demo
rdmastatd qp-counters on &>/dev/null
for nic in 0 1 2 3; do
	hold 4101 $nic
	hold $((4102 + nic / 2)) $nic
done
for _ in 1 2; do
	traffic
	rdmastatd snapshot --collector.owners --read.timeout=30s
done
