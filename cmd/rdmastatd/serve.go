package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/prometheus/exporter-toolkit/web"

	"github.com/rdmastatd/rdmastatd/docs"
	"github.com/rdmastatd/rdmastatd/exporter"
	"github.com/rdmastatd/rdmastatd/internal/config"
	"github.com/rdmastatd/rdmastatd/internal/monitor"
	"github.com/rdmastatd/rdmastatd/internal/probe"
)

func serve(c *config.Config) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	relaxTimers()
	log := newLogger(c.LogLevel)
	if err := validateWebConfig(c); err != nil {
		return err
	}
	// Bound first, so that a daemon which cannot serve leaves the state alone.
	listeners, err := listen(c.Serve)
	if err != nil {
		return err
	}
	log.Info("starting", "version", release(), "demo", c.Read.Demo)

	dir := stateDir(c, log)
	c.Read.Lean = c.Serve.Lean
	if c.Read.Repeated = true; dir != "" {
		c.Read.JournalDir = filepath.Join(dir, "calls")
	}
	source, bootID, err := probe.Source(c.Read, log)
	if err != nil {
		return err
	}
	m := monitor.New(monitor.Config{
		Source: source, Collectors: c.Read.Options().Collectors(), Owners: c.Read.Limits(), Timeout: c.Read.Timeout,
		Poll: c.Serve.PollInterval, State: monitor.OpenState(dir, bootID, log), Log: log,
		Criteria: c.Check.Criteria, Selects: c.Read.Selects,
	})
	server, err := exporter.NewServer(exporter.Config{
		Content: exporter.Content{Version: release(), Demo: c.Read.Demo, NoOptional: !c.Serve.Optional, NoSums: !c.Serve.Sums, Lean: c.Serve.Lean},
		Scrape:  m.Scrape, ScrapeOnly: m.ScrapeOnly, Collectors: c.Read.Options().Collectors(),
		MetricsPath: c.Serve.MetricsPath, HealthPath: c.Serve.HealthPath, Process: c.Serve.Process, Manual: docs.Pages,
	})
	if err != nil {
		return err
	}

	failed := make(chan error, 1)
	go func() {
		failed <- web.ServeMultiple(listeners, server, &web.FlagConfig{WebConfigFile: &c.Serve.WebConfigFile}, log)
	}()
	supervised, stopSupervising := context.WithCancel(context.Background())
	go func() {
		select {
		case <-ctx.Done():
		case err = <-failed:
		}
		// A process with a stuck read cannot exit, and would keep the port.
		_ = server.Close()
		stopSupervising()
	}()
	notify(daemon.SdNotifyReady)
	m.Run(supervised, intervals(c))
	return err
}

// notify tells systemd, if it is there. If that fails, systemd acts on it.
func notify(state string) { _, _ = daemon.SdNotify(false, state) }

func intervals(c *config.Config) monitor.Intervals {
	watchdog, _ := daemon.SdWatchdogEnabled(false) // 0 without one
	s := monitor.Intervals{Heartbeat: watchdog / 2, Alive: func() { notify(daemon.SdNotifyWatchdog) }}
	if c.Read.Owners {
		s.Sample = c.Read.OwnerInterval
	}
	return s
}

// listen takes systemd's sockets if it passed any, and otherwise binds its own.
func listen(c config.ServeSettings) ([]net.Listener, error) {
	listeners, err := activation.Listeners()
	if listeners = slices.DeleteFunc(listeners, func(l net.Listener) bool { return l == nil }); err != nil || len(listeners) > 0 {
		return listeners, err
	}
	if c.SystemdSocket {
		return nil, exit{exitUsage, errors.New("--web.systemd-socket is set, but systemd passed no socket")}
	}
	for _, address := range c.Addresses {
		l, err := net.Listen("tcp", address)
		if err != nil {
			return nil, err
		}
		listeners = append(listeners, l)
	}
	return listeners, nil
}

func newLogger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if os.Getenv("JOURNAL_STREAM") != "" { // which has its own timestamps
		options.ReplaceAttr = func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return a
		}
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// stateDir returns where totals are saved, or "" for nowhere.
func stateDir(c *config.Config, log *slog.Logger) string {
	if c.Read.Demo {
		return ""
	}
	dir, err := c.Serve.StateDir, error(nil)
	if dir == "" {
		dir, err = monitor.DefaultStateDir()
	}
	if err != nil {
		log.Warn("no state directory; a restart will lose wraps and sums; set --state.dir", "err", err)
	}
	return dir
}
