package catalog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
)

func TestEntriesAreComplete(t *testing.T) {
	seen := map[string]bool{}
	for _, e := range catalog.All() {
		if seen[e.Name] || !strings.HasSuffix(e.Meaning, ".") || e.Class.IsError() && (e.End == "" || e.Remedy == "") {
			t.Errorf("repeated or incomplete: %+v", e)
		}
		if seen[e.Name] = true; e.Metric != "" && e.Gauge == strings.HasSuffix(e.Metric, "_total") {
			t.Errorf("%s has the wrong suffix for its type", e.Metric)
		}
	}
}

func TestSplit(t *testing.T) {
	for names, want := range map[string]catalog.Split{
		"":                                  {},
		"vport_rx_write_requests something": {Q: 2},
		"new_q packet_seq_err np_cnp_sent new_cong rx_icrc_encapsulated new_ppcnt": {Q: 2, Cong: 2, ExtPPCNT: 2},
		"out_of_buffer rx_icrc_encapsulated packet_seq_err":                        {Q: 1, ExtPPCNT: 2},
	} {
		if got := catalog.SplitOf(strings.Fields(names)); got != want {
			t.Errorf("%q splits as %v, want %v", names, got, want)
		}
	}
	listing := strings.Fields("np_cnp_sent out_of_buffer rx_icrc_encapsulated rx_write_requests")
	if catalog.SortByPart(listing); !slices.Equal(listing, strings.Fields("out_of_buffer rx_write_requests np_cnp_sent rx_icrc_encapsulated")) {
		t.Errorf("sorted as %q", listing)
	}
}

func TestSaturated(t *testing.T) {
	extended := []string{"unicast_rcv_packets"}
	for _, c := range []struct {
		name  string
		value uint64
		files []string
		want  bool
	}{
		{"excessive_buffer_overrun_errors", 15, extended, true},
		{"link_downed", 255, extended, true},
		{"link_downed", 15, extended, false},
		{"port_xmit_discards", 65535, extended, true},
		{"port_xmit_wait", 1<<32 - 1, extended, true},
		{"port_xmit_data", 1<<32 - 1, extended, false},
		{"port_xmit_data", 1<<32 - 1, nil, true},
		{"packet_seq_err", 1<<32 - 1, extended, false},
		{"unknown", 255, nil, false},
	} {
		if got := catalog.Saturated(c.name, c.value, c.files); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func ExampleLookup() {
	entry, _ := catalog.Lookup("packet_seq_err")
	fmt.Println(entry.Group, entry.Bits, entry.End)
	// Output: q 32 the path from this node to its peer
}

func ExampleLookupEthtool() {
	statistic, _ := catalog.LookupEthtool("rx_prio3_pause_duration")
	fmt.Println(statistic.Metric, statistic.Labels)
	// Output: rdma_roce_pfc_pause_duration_total [{direction rx} {priority 3}]
}
