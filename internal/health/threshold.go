package health

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

// A Threshold makes a fault of a counter's rise by at least Rise.
type Threshold struct {
	Name string
	Rise uint64
}

// ParseThreshold parses NAME[=N].
func ParseThreshold(s string) (Threshold, error) {
	name, number, hasNumber := strings.Cut(s, "=")
	t := Threshold{Name: strings.TrimSpace(name), Rise: 1}
	if t.Name == "" {
		return t, errors.New("the counter's name is missing")
	}
	if hasNumber {
		var err error
		if t.Rise, err = strconv.ParseUint(strings.TrimSpace(number), 10, 64); err != nil || t.Rise == 0 {
			return t, fmt.Errorf("the rise must be a whole number from 1, not %q", number)
		}
	}
	return t, nil
}

func (t Threshold) names(counter string) bool { return strings.EqualFold(t.Name, counter) }

func (t Threshold) isIn(s snapshot.Snapshot) bool {
	for _, r := range s.Readings {
		for _, p := range r.Ports {
			lists := append([]counters.Values{p.Files}, p.Hardware.Samples...)
			for _, n := range p.Netdevs {
				lists = append(lists, n.Values)
			}
			if slices.ContainsFunc(lists, func(v counters.Values) bool { return slices.ContainsFunc(v.Names, t.names) }) {
				return true
			}
		}
	}
	return false
}

// IsMisspelled reports whether the counter is unknown to the catalogue and to
// a host that has devices and has answered in full.
func (t Threshold) IsMisspelled(s snapshot.Snapshot) bool {
	_, isEthtool := catalog.LookupEthtool(t.Name)
	return !isEthtool && !slices.ContainsFunc(catalog.All(), func(e catalog.Entry) bool { return t.names(e.Name) }) &&
		!t.isIn(s) && len(s.Readings) > 0 &&
		!slices.ContainsFunc(s.Readings, func(r counters.Reading) bool { return r.Failure(counters.CollectHardware) != "" })
}
