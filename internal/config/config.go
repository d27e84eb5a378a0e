// Package config is the one definition of the commands and their settings.
// Flags, the configuration file, rdma_exporter's names, the help, the man page
// and the shell completions all come from it.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/health"
	"github.com/rdmastatd/rdmastatd/internal/scan"
)

// A Command is what the program was asked to do.
type Command string

// The commands. None follows a request for help, which Parse has answered.
const (
	None       Command = ""
	Serve      Command = "serve"
	Check      Command = "check"
	Snapshot   Command = "snapshot"
	Top        Command = "top"
	QPCounters Command = "qp-counters"
)

// Config is every setting, checked.
type Config struct {
	Command Command
	Read    scan.Settings
	Serve   ServeConfig
	Check   CheckConfig
	Top     TopConfig
	// QPCountersOn is the argument of qp-counters.
	QPCountersOn bool
	LogLevel     slog.Level
	// Notices are things that the user should hear of, though not errors.
	Notices []string
}

// ServeConfig is the settings of serve.
type ServeConfig struct {
	Addresses               []string
	WebConfigFile           string
	SystemdSocket           bool
	MetricsPath, HealthPath string
	PollInterval            time.Duration
	StateDir                string
	Optional, Sums, Process bool
}

// CheckConfig is the settings of check.
type CheckConfig struct {
	health.Criteria
	Since, From        string
	Window             time.Duration
	Advance, UnknownOK bool
	JSON               bool
}

// Compares reports whether the check has a baseline.
func (c CheckConfig) Compares() bool { return c.Since != "" || c.Window > 0 }

// TopConfig is the settings of top.
type TopConfig struct {
	Interval time.Duration
	Count    int
}

// finish fills in the defaults that depend on the command, and refuses settings
// that contradict each other. onCommandLine says where a setting came from.
func (c *Config) finish(onCommandLine func(name string) bool) error {
	if c.Read.Timeout == 0 {
		c.Read.Timeout = 5 * time.Second
		if c.Command == Check {
			c.Read.Timeout = 4 * time.Second // node-problem-detector and NHC allow 5
		}
	}
	for _, name := range c.Read.OwnerLimits.Names {
		if _, known := catalog.Lookup(name); !known {
			c.Notices = append(c.Notices, fmt.Sprintf("owners.counters: %q is no known counter, so only a port that has it will give it", name))
		}
	}
	check := c.Check
	rules := []struct {
		broken bool
		cause  string
	}{
		{check.Advance && check.Since == "", "--advance needs --since=FILE"},
		{check.Since != "" && check.Window > 0, "--since and --window are two baselines; give one"},
		{check.From != "" && check.Window > 0, "--window reads this host and --from a file; give one"},
		{check.From != "" && c.Read.Demo, "--demo and --from are two sources; give one"},
		{onCommandLine("fail-on") && !check.Compares(), "--fail-on needs --since=FILE or --window=DURATION"},
		{c.Command == QPCounters && c.Read.Demo, "qp-counters changes this host, so it has no --demo"},
		{c.Command == Serve && c.Serve.MetricsPath == c.Serve.HealthPath, "the metrics path and the health path are the same"},
		{c.Command == Serve && len(c.Serve.Addresses) == 0 && !c.Serve.SystemdSocket, "web.listen-address is empty"},
	}
	for _, rule := range rules {
		if rule.broken {
			return errors.New(rule.cause)
		}
	}
	return nil
}

// NoteIdleExclusions adds a notice for each exclusion that misses all of a
// host's devices.
func (c *Config) NoteIdleExclusions(devices []counters.Device) {
	for _, pattern := range c.Read.Exclude {
		if len(devices) > 0 && !slices.ContainsFunc(devices, pattern.Matches) {
			c.Notices = append(c.Notices, fmt.Sprintf("the exclusion %q matches no device's whole name or address", pattern))
		}
	}
}

// A source is one setting's values from one place.
type source struct {
	setting *setting
	values  []value
}

// A value is text for a setting, and where it stood, for an error message.
type value struct{ text, where string }

func (s source) applyTo(c *Config) error {
	for _, v := range s.values {
		if err := s.setting.apply(c, v.text); err != nil {
			return fmt.Errorf("%s: %w", v.where, err)
		}
	}
	return nil
}

// resolve gives each setting the values of the last source that has it. Those
// that it overrides must still be good.
func (c *Config) resolve(sources []source) error {
	for i, s := range sources {
		target := c
		if slices.ContainsFunc(sources[i+1:], func(later source) bool { return later.setting == s.setting }) && !s.setting.addsUp {
			target = &Config{}
			if s.setting.name == "device.exclude" && len(s.values) > 0 {
				c.Notices = append(c.Notices, "--device.exclude replaces the list at "+s.values[0].where)
			}
		}
		if err := s.applyTo(target); err != nil {
			return err
		}
	}
	return nil
}
