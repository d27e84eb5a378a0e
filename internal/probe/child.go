package probe

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/config"
	"github.com/rdmastatd/rdmastatd/internal/demo"
	"github.com/rdmastatd/rdmastatd/internal/monitor"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
	"github.com/rdmastatd/rdmastatd/internal/text"
)

// Source returns the host that read asks for, this one or the demo, and the id
// of its boot.
func Source(read config.Read) (source monitor.Source, bootID string, err error) {
	if !read.Demo {
		return monitor.Live{Host: counters.NewHost(read.Options())}, snapshot.BootID(), nil
	}
	host, err := demo.New(read.Options())
	if err != nil {
		return nil, "", err
	}
	return host, host.BootID(), nil
}

// Serve is the child: it answers each request with one line, until the parent
// is gone.
func Serve(requests io.Reader, replies io.Writer) error {
	var c child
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
	monitor *monitor.Monitor
	bootID  string
}

func (c *child) answer(r request) ([]byte, error) {
	if c.monitor == nil {
		source, bootID, err := Source(r.Read)
		if err != nil {
			return nil, err
		}
		log := slog.New(slog.DiscardHandler)
		c.bootID, c.monitor = bootID, monitor.New(monitor.Config{
			Source: source, Collectors: r.Read.Options().Collectors(), Timeout: r.Read.Timeout,
			State: monitor.OpenState("", bootID, log), Log: log,
		})
	}
	ctx, cancel := context.WithDeadline(context.Background(), r.Deadline)
	defer cancel()
	s := snapshot.Snapshot{Hostname: "demo", BootID: c.bootID, Time: time.Now(), Demo: r.Read.Demo}
	if !s.Demo {
		s.Hostname, _ = os.Hostname() // a snapshot is of use without it
	}
	report, err := c.monitor.Scrape(ctx)
	if err != nil {
		return nil, err
	}
	s.NetnsMode = report.NetnsMode
	for _, d := range report.Devices {
		s.Readings = append(s.Readings, *d.Reading)
	}
	return s.Encode()
}
