package probe

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/demo"
	"github.com/rdmastatd/rdmastatd/internal/owner"
	"github.com/rdmastatd/rdmastatd/internal/scan"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
	"github.com/rdmastatd/rdmastatd/internal/text"
)

// Source returns the host that settings ask for, this one or the demo, and the
// id of its boot.
func Source(settings scan.Settings, log *slog.Logger) (source scan.Source, bootID string, err error) {
	options := settings.Options()
	if options.Log = log; !settings.Demo {
		return scan.Live{Host: counters.NewHost(options)}, owner.Host.BootID(), nil
	}
	host, err := demo.New(options)
	if err != nil {
		return nil, "", err
	}
	return host, host.BootID(), nil
}

// Serve is the child: it answers each request with one line. When the parent is
// gone, it stays until its firmware calls have ended, to record any timeout.
func Serve(requests io.Reader, replies io.Writer) error {
	signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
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

type child struct {
	source  scan.Source
	scanner *scan.Scanner[*counters.Reading]
	bootID  string
}

func (c *child) open(settings scan.Settings) (err error) {
	log := slog.New(slog.DiscardHandler)
	if c.source, c.bootID, err = Source(settings, log); err != nil {
		return err
	}
	c.scanner = scan.New(scan.Config[*counters.Reading]{
		Source: c.source, Timeout: settings.Timeout, Log: log,
		Open: func(counters.Device) (scan.Reader, scan.Handler[*counters.Reading]) {
			return c.source.NewReader(nil), passOn{}
		},
		Unanswered: func(d counters.Device, since time.Time) *counters.Reading {
			return new(counters.Unread(d, since, settings.Options().Collectors(), counters.NoAnswer))
		},
	})
	return nil
}

func (c *child) close() {
	if c.source != nil {
		c.source.Close()
	}
}

func (c *child) answer(r request) ([]byte, error) {
	if c.scanner == nil {
		if err := c.open(r.Settings); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithDeadline(context.Background(), r.Deadline)
	defer cancel()
	s := snapshot.Snapshot{Hostname: "demo", BootID: c.bootID, Time: time.Now(), Demo: r.Settings.Demo}
	if !s.Demo {
		s.Hostname, _ = os.Hostname() // a snapshot is of use without it
	}
	readings, host, err := c.scanner.Scrape(ctx)
	if err != nil {
		return nil, err
	}
	s.NetnsMode, s.OtherFunctions = host.NetnsMode, host.OtherFunctions
	for _, reading := range readings {
		s.Readings = append(s.Readings, *reading)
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
