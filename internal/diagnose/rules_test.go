package diagnose

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The recording rules repeat the table of signs, so that the dashboard names the
// same causes as report.
func TestRecordingRulesHaveTheSameSigns(t *testing.T) {
	file, err := os.ReadFile("../../deploy/prometheus/rdmastatd.rules.yml")
	if err != nil {
		t.Fatal(err)
	}
	// number returns the number or fraction that a pattern captures, or 0.
	number := func(pattern string) float64 {
		match := regexp.MustCompile(pattern).FindStringSubmatch(string(file))
		if match == nil {
			return 0
		}
		above, below, isFraction := strings.Cut(match[1], " / ")
		n, _ := strconv.ParseFloat(above, 64)
		if divisor, _ := strconv.ParseFloat(below, 64); isFraction {
			return n / divisor
		}
		return n
	}
	full := regexp.MustCompile(`limit=~"(.*?)"`).FindStringSubmatch(string(file))[1]
	var inRules, inCode []string
	for _, m := range regexp.MustCompile(`\{sign: (\w+), cause: (\w+), limit: (\w+)(?:, explained_by: (.*))?\}`).FindAllStringSubmatch(string(file), -1) {
		l := limit{
			perSecond:  number(`limit="` + m[3] + `"\} >= (.*)`),
			perPacket:  number(`limit="` + m[3] + `"\} < .* group_left (\S+)`),
			unlessFull: strings.Contains(full, m[3]),
		}
		inRules = append(inRules, fmt.Sprintf("%s %s %+v [%s]", m[1], m[2], l, m[4]))
	}
	placeholder := regexp.MustCompile(`_?\{\w+\}`)
	for _, s := range signs {
		for _, name := range s.counters {
			inCode = append(inCode, fmt.Sprintf("%s %s %+v %v", placeholder.ReplaceAllString(name, ""), s.cause, s.limit, s.explainedBy))
		}
	}
	for _, s := range slices.Concat(inCode, inRules) {
		if !slices.Contains(inRules, s) {
			t.Errorf("only the code has %s", s)
		} else if !slices.Contains(inCode, s) {
			t.Errorf("only the rules have %s", s)
		}
	}
	for pattern, want := range map[string]float64{
		`direction="rx"\} >= ([\d.]+)`: maxPause, `direction="tx"\} >= ([\d.]+)`: maxPause,
		`>= (\S+) \* rdma_port_rate`: fullLink, `bytes:rate5m / (\d+)`: maxPacket,
	} {
		if got := number(pattern); got != want {
			t.Errorf("the rules have %v in %s, want %v", got, pattern, want)
		}
	}
}
