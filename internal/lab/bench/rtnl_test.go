//go:build lab

package bench

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

const tracing = "/sys/kernel/debug/tracing/"

var rtnlEvent = regexp.MustCompile(` (\d+\.\d+): (taken|released):`)

// traceRTNL returns for how long anybody held the RTNL lock while f ran: in all, and
// at a stretch.
func traceRTNL(t *testing.T, f func()) (total, longest time.Duration) {
	lab.WriteFile(t, tracing+"trace", "")
	f()
	var taken float64
	for _, event := range rtnlEvent.FindAllStringSubmatch(lab.ReadFile(t, tracing+"trace"), -1) {
		at, err := strconv.ParseFloat(event[1], 64)
		lab.Must(t, err)
		if event[2] == "taken" {
			taken = at
		} else if taken > 0 {
			held := time.Duration((at - taken) * float64(time.Second))
			total, longest, taken = total+held, max(longest, held), 0
		}
	}
	return total, longest
}

// TestRTNL has a run of its own, because the probes cost time.
func TestRTNL(t *testing.T) {
	h := host{nics: 8, ethtool: true}
	h.build(t)
	exporters := append([]*exporter{ours(t)}, peers(t, h)...)
	lab.WriteFile(t, tracing+"kprobe_events", "r:rtnl/taken rtnl_lock\np:rtnl/released __rtnl_unlock\n")
	lab.WriteFile(t, tracing+"events/rtnl/enable", "1")
	defer lab.WriteFile(t, tracing+"events/rtnl/enable", "0")

	fmt.Println("| Exporter | RTNL held in one scrape | Longest stretch |\n|---|---|---|")
	for _, e := range exporters {
		var totals, stretches []cost
		for range warmUps + wideRounds {
			total, longest := traceRTNL(t, func() { _, err := e.scrape(); lab.Must(t, err) })
			totals, stretches = append(totals, cost{wall: total}), append(stretches, cost{wall: longest})
			time.Sleep(3 * settle)
		}
		fmt.Printf("| %s | %d ms | %d ms |\n", e.name, median(totals[warmUps:]).wall.Milliseconds(), median(stretches[warmUps:]).wall.Milliseconds())
	}
}
