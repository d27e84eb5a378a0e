package probe

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
	"github.com/rdmastatd/rdmastatd/internal/text"
)

// Serve is the child: it answers each request with one line. When the parent is
// gone, it stays until its firmware calls have ended, to record any timeout.
func Serve(requests io.Reader, replies io.Writer) error {
	signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	closeInherited()
	var c child
	defer c.close()
	for decoder := json.NewDecoder(requests); ; {
		var r request
		if err := decoder.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		reply, err := c.answer(r)
		if err != nil {
			reply = []byte(errorPrefix + text.Printable(err.Error()) + "\n")
		}
		if _, err := replies.Write(reply); err != nil {
			return err
		}
	}
}

// closeInherited closes the descriptors that the parent had from its own caller, who
// may be waiting for the end of a pipe. This process opens its own with FD_CLOEXEC.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd") // it was started through /proc
	for _, e := range entries {
		fd, _ := strconv.Atoi(e.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > unix.Stderr && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

// A device whose read has taken this share of the time gets a second one, for its
// ports' states alone. Its hardware counters can take seconds on a healthy card,
// and a check must be able to tell that card from one that does not answer at all.
const slowShare = 0.6

type child struct {
	main *reader
	// spare is for the second reads. It has a Source of its own, so that they never
	// wait in a queue behind the slow reads.
	spare *reader
}

// A reader is a Scanner with its Source.
type reader struct {
	*scan.Scanner[*counters.Reading]
	source scan.Source
	bootID string
}

func newReader(settings scan.Settings) (_ *reader, err error) {
	r, log := &reader{}, slog.New(slog.DiscardHandler)
	if r.source, r.bootID, err = Source(settings, log); err != nil {
		return nil, err
	}
	r.Scanner = scan.New(scan.Config[*counters.Reading]{
		Source: r.source, Timeout: settings.Timeout, Log: log,
		Open: func(counters.Device) (scan.Reader, scan.Handler[*counters.Reading]) {
			return r.source.NewReader(nil), passOn{}
		},
		Unanswered: func(d counters.Device, since time.Time) *counters.Reading {
			return new(counters.Unread(d, since, settings.Options().Collectors(), counters.NoAnswer))
		},
	})
	return r, nil
}

func (c *child) close() {
	for _, r := range []*reader{c.main, c.spare} {
		if r != nil {
			r.source.Close()
		}
	}
}

// readStatesSoon starts the second reads when their time comes. The function that it
// returns gives their results, or nil if there was no need for them.
func (c *child) readStatesSoon(ctx context.Context, r request) func() []*counters.Reading {
	done := make(chan []*counters.Reading, 1)
	timer := time.AfterFunc(time.Duration(slowShare*float64(r.Timeout)), func() {
		if c.spare == nil {
			r.Settings.Files = false
			c.spare, _ = newReader(r.Settings) // cannot fail where the first did not
		}
		readings, _, _ := c.spare.Scrape(ctx, counters.CollectPort)
		done <- readings
	})
	return func() []*counters.Reading {
		if timer.Stop() {
			return nil
		}
		return <-done
	}
}

func (c *child) answer(r request) ([]byte, error) {
	if c.main == nil {
		var err error
		if c.main, err = newReader(r.Settings); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), r.Timeout)
	defer cancel()
	s := snapshot.Snapshot{Hostname: "demo", BootID: c.main.bootID, Time: time.Now(), Demo: r.Settings.Demo}
	if !s.Demo {
		s.Hostname, _ = os.Hostname() // a snapshot is of use without it
	}
	states := func() []*counters.Reading { return nil }
	if r.Settings.StatesOfSlow {
		states = c.readStatesSoon(ctx, r)
	}
	readings, host, err := c.main.Scrape(ctx, r.Only...)
	second := states()
	if err != nil {
		return nil, err
	}
	s.NetnsMode, s.OtherFunctions = host.NetnsMode, host.OtherFunctions
	for _, reading := range readings {
		s.Readings = append(s.Readings, *reading)
		if i := slices.IndexFunc(second, func(other *counters.Reading) bool { return other.Device.Registration == reading.Device.Registration }); i >= 0 && len(reading.Ports) == 0 {
			last := &s.Readings[len(s.Readings)-1]
			last.Device, last.Ports = second[i].Device, second[i].Ports
		}
	}
	return s.Encode()
}

// passOn is the [scan.Handler] whose result is the Reading itself.
type passOn struct{}

func (passOn) Apply(r *counters.Reading, _ counters.Scope, _ bool) (_ *counters.Reading, retry bool) {
	return r, false
}
func (passOn) Complete(r, _ *counters.Reading) *counters.Reading { return r }
func (passOn) Gone()                                             {}
