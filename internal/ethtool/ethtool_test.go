package ethtool_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/internal/ethtool"
	fake "github.com/rdmastatd/rdmastatd/internal/fakekernel"
)

func wanted(name string) bool { return strings.HasPrefix(name, "w") }

func TestValuesKeepTheirNames(t *testing.T) {
	full := strings.Repeat("w", 32) // with no room for a terminator
	lists := [][]fake.Statistic{
		{{Name: "wa", Value: 1}, {Name: "x"}, {Name: "wb", Value: 2}},
		{{Name: "wb", Value: 2}, {Name: "wc", Value: 3}, {Name: "x"}},
		{{Name: full, Value: 4}, {Name: "wb", Value: 2}},
		{},
	}
	value := map[string]uint64{"wa": 1, "wb": 2, "wc": 3, full: 4}
	for _, next := range lists[1:] {
		// The names move before each call of a read in turn.
		for moveAt := range 2 {
			k := fake.New(t)
			k.Statistics["eth0"] = lists[0]
			client := ethtool.New(k.Ethtool, wanted)
			table, _, _ := client.Read("eth0", nil)
			calls := 0
			k.Before = func(fake.Request) {
				if calls++; calls > moveAt {
					k.Statistics["eth0"] = next
				}
			}
			table, values, err := client.Read("eth0", table)
			if err != nil || len(values) != min(len(next), 2) || slices.Contains(table.Names, "wa") {
				t.Fatalf("values %v, table %v, error %v", values, table, err)
			}
			for i, name := range table.Names {
				if values[i] != value[name] {
					t.Errorf("%s = %d", name, values[i])
				}
			}
		}
	}
}

func TestCountsPastTheBuffer(t *testing.T) {
	for cause, ioctl := range map[string]ethtool.Ioctl{
		"4294967295 statistics do not fit": func(string, []uint32) ([]byte, error) {
			return binary.NativeEndian.AppendUint32(make([]byte, 8), 1<<32-1), nil
		},
		"more than 131072 statistics": func(string, []uint32) ([]byte, error) { return nil, unix.EFAULT },
	} {
		if _, _, err := ethtool.New(ioctl, wanted).Read("eth0", nil); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("error %v, want %q", err, cause)
		}
	}
}
