package top

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

const (
	devices    = 128
	oddName    = "\x1b]0;a very long name that ends in 7\a"
	lossy      = 100
	hungDevice = 101
)

// host returns a snapshot after some seconds in which device i sent i Gb/s.
func host(seconds uint64) snapshot.Snapshot {
	s := snapshot.Snapshot{Hostname: "n\x1b", Time: time.Unix(int64(seconds), 0)}
	for i := range uint64(devices) {
		errors := counters.Values{Names: []string{"packet_seq_err"}, Numbers: counters.Numbers{0}}
		if i == lossy {
			errors.Numbers[0] = (1<<32 - 1000 + 1500*seconds) % (1 << 32)
		}
		r := counters.Reading{Device: counters.Device{Name: fmt.Sprint("mlx5_", i), Address: fmt.Sprint(i), Registration: i, Driver: "mlx5_core"}, Time: s.Time, Ports: []counters.Port{{
			Number: 1, Role: role.Uplink,
			Hardware: counters.Hardware{Samples: []counters.Values{errors}, Dumps: []counters.Dump{{}}},
			Link:     &counters.Link{State: 4, BytesPerSecond: 25e9},
			Files:    counters.Values{Names: []string{"port_xmit_data"}, Numbers: counters.Numbers{i * seconds * 1e9 / 32}},
			Netdevs:  []counters.Netdev{{Values: counters.Values{Names: []string{"rx_prio3_pause_duration"}, Numbers: counters.Numbers{seconds * 1e4}}}},
		}}}
		switch {
		case i == 7:
			r.Device.Name, r.Holders = oddName, []counters.Owner{{Kind: "process", Name: "\x1b[2Jx", UID: "5"}}
		case i == hungDevice && seconds > 0:
			r = counters.Unread(r.Device, s.Time, []counters.Collector{counters.CollectHardware}, counters.NoAnswer)
		}
		s.Readings = append(s.Readings, r)
	}
	return s
}

func testFeed() Feed {
	var seconds uint64
	return Feed{Interval: time.Millisecond, MaxOwners: 4, Read: func() (snapshot.Snapshot, error) {
		seconds += 2
		return host(seconds - 2), nil
	}}
}

func wantText(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) || strings.ContainsAny(got, "\x1b\a") {
		t.Errorf("want %q and no escape in:\n%s", pattern, got)
	}
}

func TestPrint(t *testing.T) {
	var out bytes.Buffer
	if err := Print(&out, testFeed(), 2); err != nil {
		t.Fatal(err)
	}
	wantText(t, out.String(), `(?s)^(rdmastatd  n\\x1b .*128 ports, 2 in trouble\n.*\n\* mlx5_100/1 +ACTIVE +100\.0 +- +50\.0 +1\.5k +- +1\.0 rx +fabric +200G +- +-\n! mlx5_101/1 +HUNG( +-){11}\n.*){2}$`)
}

func TestAPortThatWentDownStaysMarked(t *testing.T) {
	const unused, lost, slow = 0, 1, 2
	m := newMeter(Feed{})
	var f frame
	for seconds := range uint64(4) {
		s := host(seconds)
		s.Readings[unused].Ports[0].Link.State = 1
		s.Readings[slow].Ports[0].Link.BytesPerSecond /= 2
		if seconds > 0 {
			s.Readings[lost].Ports[0].Link.State = 1
		}
		f = m.next(s, nil)
	}
	if got := [3]trouble{f.rows[unused].trouble, f.rows[lost].trouble, f.rows[slow].trouble}; got != [3]trouble{strained, broken, strained} {
		t.Errorf("the unused, the lost and the slow port have the troubles %v", got)
	}
}

func TestKeys(t *testing.T) {
	screen := tcell.NewSimulationScreen("")
	if err := screen.Init(); err != nil {
		t.Fatal(err)
	}
	defer screen.Fini()
	screen.SetSize(80, 24)
	feed := testFeed()
	m := newMeter(feed)
	m.next(feed.Read())
	v := view{order: byTrouble, frame: m.next(feed.Read())}

	for _, step := range []struct{ keys, want string }{
		{"", `PAUSE% DIR CAUSE *\n! mlx5_101/1 +HUNG.*\n\* mlx5_100/1 .*\n  mlx5_0/1 (?s:.*)\n  <.* 7\\x07/1 ACTIVE .* 1\.0 rx +- *\n(?s:.*)did not answer`},
		{"G", `\(111-128 of 128\)(?s:.*)mlx5_127/1`},
		{"gs", `PAUSE% DIR CAUSE *\n  mlx5_127/1 (?s:.*)sort: TX Gb/s`},
		{"r/_100\r", `PAUSE% DIR CAUSE *\n\* mlx5_100/1 .*\n *\n(?s:.*)packet_seq_err \+3000`},
		{"\r", `MEANING *\n\* packet_seq_err +1\.5k +4\.3G  Times that(?s:.*)4294969296 events in all.*(?s:.*)Points to`},
		{"\x1b\x1bo", `process +\\x1b\[2Jx +5 +0 `},
	} {
		for _, r := range step.keys {
			if v.press(tcell.NewEventKey(tcell.KeyRune, r, 0), 18) {
				t.Fatalf("%q quit", r)
			}
			v.draw(screen)
		}
		v.draw(screen)
		var shown strings.Builder
		cells, width, _ := screen.GetContents()
		for i, cell := range cells {
			if shown.WriteString(string(cell.Runes)); i%width == width-1 {
				shown.WriteByte('\n')
			}
		}
		wantText(t, shown.String(), step.want)
	}
	if !v.press(tcell.NewEventKey(tcell.KeyRune, 'q', 0), 18) {
		t.Error("q did not quit")
	}
}
