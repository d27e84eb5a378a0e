package rules

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/text"
)

// A Threshold makes a fault of a counter's rise by at least Rise.
type Threshold struct {
	// Name is the kernel's name of the counter, or that of its metric.
	Name string
	Rise uint64
	// Where says where it was given, for errors.
	Where string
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

// spellings returns the names by which a counter can be given.
func spellings(counter string) []string {
	if metric := catalog.Describe(counter).Metric; metric != "" {
		return []string{counter, metric}
	}
	return []string{counter, "rdma_" + counter + "_total"}
}

func (t Threshold) names(counter string) bool {
	return slices.ContainsFunc(spellings(counter), func(name string) bool { return strings.EqualFold(t.Name, name) })
}

// Validate returns an error, with the nearest name, for a counter that neither the
// catalogue nor any port has. A device that did not answer may have any name.
func (t Threshold) Validate(host counters.Report) error {
	names := catalog.Names()
	if slices.ContainsFunc(names, t.names) {
		return nil
	}
	for _, d := range host.Devices {
		if len(d.Ports) == 0 && !d.Reading.PassedOver {
			return nil
		}
		for i := range d.Ports {
			names = slices.Concat(names, counterNames(&d.Ports[i]), d.Ports[i].Hardware.Layout.Names, d.Ports[i].Refused)
		}
	}
	if slices.ContainsFunc(names, t.names) {
		return nil
	}
	var candidates []string
	for _, name := range names {
		candidates = append(candidates, spellings(name)...)
	}
	err := fmt.Errorf("%s: %.80q is no known counter, and no port has it", t.Where, t.Name)
	if nearest := text.Nearest(t.Name, candidates); nearest != "" {
		return fmt.Errorf("%w; did you mean %s?", err, nearest)
	}
	return err
}

// collectorOf names the collector that reads a group of counters.
func collectorOf(group catalog.Group) counters.Collector {
	switch group {
	case catalog.File:
		return counters.CollectPort
	case catalog.Ethtool:
		return counters.CollectEthtool
	}
	return counters.CollectHardware
}

// whyUnread says why no uplink gave a value for a threshold's counter. It returns ""
// if one did, or if this host has no such counter, so that one list of thresholds
// serves RoCE and InfiniBand nodes.
func (ev *evaluation) whyUnread(threshold Threshold) string {
	names := catalog.Names()
	i := slices.IndexFunc(names, threshold.names)
	if i < 0 || slices.ContainsFunc(ev.uplinks, func(u *uplink) bool { return slices.ContainsFunc(counterNames(&u.port), threshold.names) }) {
		return ""
	}
	collector := collectorOf(catalog.Describe(names[i]).Group)
	for _, u := range ev.uplinks {
		switch {
		case slices.ContainsFunc(u.port.Hardware.Layout.Optional, threshold.names):
			return "The optional counter is switched off."
		case !slices.ContainsFunc(u.reading.Results, func(r counters.Result) bool { return r.Collector == collector && r.Error == "" }):
			return fmt.Sprintf("The %s collector is off, or failed.", collector)
		}
	}
	return ""
}
