package scan

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/pattern"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
)

// A stub is a Source, and the log of what a Scanner does with it.
type stub struct {
	Source
	*Scanner[string]
	listing []counters.Device
	err     error
	// release ends the reads of a device named "hung".
	release chan struct{}

	mu    sync.Mutex
	lines []string
}

func (s *stub) Devices() ([]counters.Device, error) { return s.listing, s.err }
func (s *stub) NetnsMode() string                   { return "shared" }
func (s *stub) OtherFunctions() []counters.Function { return nil }

func (s *stub) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lines = append(s.lines, strings.NewReplacer("msg=", "", `"`, "", "\n", "").Replace(string(line)))
	return len(line), nil
}

// expectLog compares the lines since the last call with want.
func (s *stub) expectLog(t *testing.T, want string) {
	t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Join(s.lines, "; "); got != want {
		t.Errorf("the log is %q, want %q", got, want)
	}
	s.lines = nil
}

// expectScrape compares the results of a scrape, the host's netns mode and the time taken with want.
func (s *stub) expectScrape(t *testing.T, want string, only ...counters.Collector) {
	t.Helper()
	began := time.Now()
	results, host, err := s.Scrape(t.Context(), only...)
	if got := fmt.Sprintf("%v %q %v", results, host.NetnsMode, time.Since(began)); got != want || err != nil {
		t.Errorf("the scrape gives %s and the error %v, want %s", got, err, want)
	}
}

// A stubDevice is a Reader and its Handler. Its result is the device's name, with the
// collectors that were asked for. One named "staged" has a second stage.
type stubDevice struct {
	*stub
	registration uint64
}

func (d stubDevice) ReadInStages(device counters.Device, scope counters.Scope, only ...counters.Collector) (counters.Reading, func(time.Time) counters.Reading) {
	r := counters.Unread(device, time.Now(), only, "")
	if scope != counters.Everything {
		d.config.Log.Info("background read", "poll", scope == counters.FastCounters)
	}
	switch device.Name {
	case "hung":
		<-d.release
	case "staged":
		return r, func(time.Time) counters.Reading { return counters.Reading{Device: counters.Device{Name: "finished"}} }
	}
	return r, nil
}

func (stubDevice) Apply(r *counters.Reading, _ counters.Scope, complete bool) (string, bool) {
	words := []string{r.Device.Name}
	for _, c := range r.Results {
		words = append(words, string(c.Collector))
	}
	result := strings.Join(words, "+")
	if !complete {
		result += "..."
	}
	return result, false
}

func (stubDevice) Complete(r *counters.Reading, first string) string { return first + r.Device.Name }
func (d stubDevice) Gone()                                           { d.config.Log.Info(fmt.Sprint("gone ", d.registration)) }
func (stubDevice) Close()                                            {}

// listing parses devices such as "a=1", where 1 is the registration.
func listing(devices string) (list []counters.Device) {
	for word := range strings.FieldsSeq(devices) {
		name, registration, _ := strings.Cut(word, "=")
		list = append(list, counters.Device{Name: name, Registration: uint64(registration[0] - '0')})
	}
	return list
}

// scanning runs a test in a bubble, which also fails if Stop leaves a goroutine behind.
func scanning(t *testing.T, devices string, test func(*testing.T, *stub)) {
	synctest.Test(t, func(t *testing.T) {
		s := &stub{listing: listing(devices), release: make(chan struct{})}
		log := slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey || a.Key == slog.LevelKey || a.Key == "address" {
				return slog.Attr{}
			}
			return a
		}}))
		s.Scanner = New(Config[string]{Source: s, Timeout: 2 * time.Second, Log: log,
			Open: func(d counters.Device) (Reader, Handler[string]) {
				log.Info(fmt.Sprint("open ", d.Registration))
				return stubDevice{s, d.Registration}, stubDevice{s, d.Registration}
			},
			Unanswered: func(d counters.Device, since time.Time) string { return fmt.Sprint(d.Name, ":", time.Since(since)) },
			Listed:     func(list []counters.Device) { log.Info(fmt.Sprint("listed ", len(list))) },
		})
		defer close(s.release)
		defer s.Stop()
		test(t, s)
	})
}

func TestDevicesAreFollowedAsTheyComeAndGo(t *testing.T) {
	scanning(t, "", func(t *testing.T, s *stub) {
		for _, step := range []struct{ listing, results, log string }{
			{"", "[]", "no RDMA device; any that appears will be read; listed 0"},
			{"a=1", "[a]", "open 1; device appeared device=a; listed 1"},
			{"a=1", "[a]", ""},
			{"b=2 a=1", "[b a]", "open 2; device appeared device=b; listed 2"},
			{"b=2 c=1", "[b c]", "listed 2"},                                                                      // a rename
			{"b=3 c=1", "[b c]", "gone 2; device went away device=b; open 3; device appeared device=b; listed 2"}, // a reload
			{"b=3", "[b]", "gone 1; device went away device=c; listed 1"},
		} {
			s.listing = listing(step.listing)
			s.expectScrape(t, step.results+` "shared" 0s`)
			s.expectLog(t, step.log)
		}
	})
}

func TestAHungDeviceCostsOneTimeoutAndNoOtherResult(t *testing.T) {
	scanning(t, "hung=1 b=2", func(t *testing.T, s *stub) {
		s.expectScrape(t, `[hung:2s b] "shared" 2s`)
		s.expectLog(t, "open 1; open 2; found devices count=2; listed 2; device does not answer device=hung")
		time.Sleep(time.Minute)
		s.expectScrape(t, `[hung:1m2s b] "shared" 0s`)
		s.release <- struct{}{}
		s.release <- struct{}{} // the read that the second scrape asked for
		s.expectLog(t, "device answers again device=hung")
	})
}

func TestAScrapeReadsOnlyWhatIsAskedFor(t *testing.T) {
	scanning(t, "a=1", func(t *testing.T, s *stub) {
		s.expectScrape(t, `[a+ethtool+resources] "" 0s`, counters.CollectResources, counters.CollectEthtool)
		s.expectScrape(t, `[a+hw+owners] "" 0s`, counters.CollectHardware)
		s.expectScrape(t, `[a+hw+owners] "" 0s`, counters.CollectOwners)
		s.expectScrape(t, `[a+port] "shared" 0s`, counters.CollectPort)
		s.expectScrape(t, `[a+adapter] "shared" 0s`, counters.CollectAdapter)
	})
}

func TestAScrapeHasBothStagesOfARead(t *testing.T) {
	scanning(t, "staged=1", func(t *testing.T, s *stub) { s.expectScrape(t, `[staged...finished] "shared" 0s`) })
}

func TestAFailedListingLosesNoDevice(t *testing.T) {
	scanning(t, "a=1", func(t *testing.T, s *stub) {
		s.Start(schedule.Poll)
		s.expectLog(t, "open 1; found devices count=1; listed 1; background read poll=true")
		s.listing, s.err = nil, errors.New("no sysfs")
		if _, _, err := s.Scrape(t.Context()); !errors.Is(err, s.err) {
			t.Errorf("the scrape gives the error %v", err)
		}
		s.listing, s.err = listing("a=1"), nil
		s.Start(schedule.Sample)
		s.expectLog(t, "background read poll=false")
	})
}

func TestStopWaitsForNoReadAndAllowsNoMore(t *testing.T) {
	scanning(t, "hung=1", func(t *testing.T, s *stub) {
		s.Start(schedule.Poll)
		s.expectLog(t, "open 1; found devices count=1; listed 1; background read poll=true")
		s.Stop()
		s.Stop()
		if _, _, err := s.Scrape(t.Context()); !errors.Is(err, context.Canceled) {
			t.Errorf("a scrape after Stop gives the error %v", err)
		}
		s.expectLog(t, "gone 1")
	})
}

func TestFiltersSelectByWholeNameOrAddress(t *testing.T) {
	patterns := func(sources ...string) []pattern.Pattern {
		list := make([]pattern.Pattern, len(sources))
		for i, source := range sources {
			if err := list[i].UnmarshalText([]byte(source)); err != nil {
				t.Fatal(err)
			}
		}
		return list
	}
	for _, c := range []struct {
		settings Settings
		want     string
	}{
		{Settings{}, "[a ab]"},
		{Settings{VFs: true}, "[a ab v]"},
		{Settings{Include: patterns("a", "v")}, "[a]"},
		{Settings{Exclude: patterns("x", "pci-1")}, "[ab]"},
		{Settings{Include: patterns("a.*"), Exclude: patterns("ab")}, "[a]"},
		{Settings{Only: "a"}, "[a]"},
		{Settings{Only: "pci-2"}, "[ab]"},
		{Settings{Only: "a", Exclude: patterns("a")}, "[]"},
	} {
		var selected []string
		for _, d := range []counters.Device{{Name: "a", Address: "pci-1", Role: counters.Physical}, {Name: "ab", Address: "pci-2"}, {Name: "v", Role: counters.Virtual}} {
			if c.settings.Selects(d) {
				selected = append(selected, d.Name)
			}
		}
		if got := fmt.Sprint(selected); got != c.want {
			t.Errorf("%+v selects %s, want %s", c.settings, got, c.want)
		}
	}
}
