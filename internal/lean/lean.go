// Package lean names the hardware counters of the lean profile, both for the code that
// reads them and for the code that exports them.
package lean

import "slices"

const retriesExceeded = "req_transport_retries_exceeded"

var (
	// alerted are the counters that the shipped alerts and the dashboard's fleet row use.
	alerted = []string{"packet_seq_err", "out_of_sequence", "local_ack_timeout_err", retriesExceeded, "rx_icrc_encapsulated", "rp_cnp_ignored"}
	// substitutes stand in for retriesExceeded on a driver that lacks it.
	substitutes = []string{"req_cqe_error", "req_cqe_flush_error", "req_remote_access_errors", "req_remote_invalid_request"}
)

// Counters returns those of a port's hardware counters that the profile has, in order.
func Counters(names []string) (kept []string) {
	needsSubstitutes := !slices.Contains(names, retriesExceeded)
	for _, name := range names {
		if slices.Contains(alerted, name) || needsSubstitutes && slices.Contains(substitutes, name) {
			kept = append(kept, name)
		}
	}
	return kept
}
