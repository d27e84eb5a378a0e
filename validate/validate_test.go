package validate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/validate"
)

func TestPort(t *testing.T) {
	const wide = " np_cnp_sent rp_cnp_handled rx_icrc_encapsulated"
	for name, c := range map[string]struct {
		names                      string
		unordered                  bool
		missing, extra, outOfOrder string
	}{
		"equal":                    {names: "a b" + wide},
		"with optional names":      {names: "a opt1 b" + wide + " opt2"},
		"q alone":                  {names: "a b", missing: wide},
		"q and an optional name":   {names: "a b opt1 opt2", missing: wide},
		"empty":                    {missing: "a b" + wide},
		"longer":                   {names: "a b c" + wide, extra: "c"},
		"same length, other name":  {names: "a c" + wide, missing: "b", extra: "c"},
		"same length, repeated":    {names: "a a" + wide, missing: "b", extra: "a"},
		"swapped":                  {names: "b a" + wide, outOfOrder: "b a"},
		"swapped, as a set":        {names: "b a" + wide, unordered: true},
		"repeated, as a set":       {names: "a a" + wide, unordered: true, missing: "b", extra: "a"},
		"short and turned, as set": {names: "b a", unordered: true, missing: wide},
	} {
		t.Run(name, func(t *testing.T) {
			list := func(s string) []string { return append([]string(nil), strings.Fields(s)...) }
			layout := validate.Layout{Names: list("a b" + wide), Optional: list("opt1 opt2"), Unordered: c.unordered}
			var want []validate.Finding
			if c.missing+c.extra+c.outOfOrder != "" {
				want = []validate.Finding{{
					Device: "d", Port: 2, CounterID: 7, Length: len(list(c.names)) - strings.Count(c.names, "opt"), DefaultLength: 5,
					Split:   catalog.Split{Q: 2, Cong: 2, ExtPPCNT: 1},
					Missing: list(c.missing), Extra: list(c.extra), OutOfOrder: list(c.outOfOrder),
				}}
			}
			got := validate.Port("d", 2, layout, []validate.Counter{{ID: 6, Names: layout.Names}, {ID: 7, Names: list(c.names)}})
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func ExamplePort() {
	layout := validate.Layout{Names: []string{"rx_write_requests", "np_cnp_sent", "rx_icrc_encapsulated"}}
	short := validate.Counter{ID: 4, Names: []string{"rx_write_requests"}}
	fmt.Println(validate.Port("mlx5_0", 1, layout, []validate.Counter{short})[0])
	// Output:
	// mlx5_0/1: dynamic counter 4 has 1 names, the default has 3 (1 q + 1 cong + 1 ext_ppcnt); missing: np_cnp_sent, rx_icrc_encapsulated
}
