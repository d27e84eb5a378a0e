package lean

import (
	"slices"
	"testing"
)

func TestSubstitutesStandInOnlyWhereNeeded(t *testing.T) {
	older := []string{"rx_write_requests", "packet_seq_err", "req_cqe_error"}
	if got, want := Counters(older), []string{"packet_seq_err", "req_cqe_error"}; !slices.Equal(got, want) {
		t.Errorf("an older driver has %v, want %v", got, want)
	}
	if got, want := Counters(append(older, retriesExceeded)), []string{"packet_seq_err", retriesExceeded}; !slices.Equal(got, want) {
		t.Errorf("a newer driver has %v, want %v", got, want)
	}
}
