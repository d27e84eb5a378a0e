// Package config defines the commands and their settings. The flags, the keys of
// the configuration file, the help, the man page and the shell completions are
// all generated from two tables.
//
// To add a setting, add a field to [Config] and an entry to the table in
// settings.go. To add a command, add a [Command] constant and an entry to the
// table in commands.go. Checks that involve several settings go in Config.finish.
//
// kingpin only splits the command line into a command and flags. The layer above
// it exists for documented behaviour that kingpin lacks: a YAML file with the
// same names as the flags, errors that give its line numbers, and
// rdma_exporter's flag syntax. It runs once, at start, and costs a scrape nothing.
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

// The commands. Parse returns None when it has printed the help, the version or
// the like, and nothing is left to do.
const (
	None       Command = ""
	Serve      Command = "serve"
	Check      Command = "check"
	Snapshot   Command = "snapshot"
	Top        Command = "top"
	QPCounters Command = "qp-counters"
)

// Config holds the validated value of every setting.
type Config struct {
	Command Command
	Read    scan.Settings
	Serve   ServeConfig
	Check   CheckConfig
	Top     TopConfig
	// QPCountersOn is the argument of qp-counters.
	QPCountersOn bool
	LogLevel     slog.Level
	// Notices are warnings for the user about settings that are valid but suspect.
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
// that contradict each other. onCommandLine reports whether a setting was given
// as a flag.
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

// NoteIdleExclusions adds a notice for each exclusion that matches none of the
// host's devices, since it is probably a typing error.
func (c *Config) NoteIdleExclusions(devices []counters.Device) {
	for _, pattern := range c.Read.Exclude {
		if len(devices) > 0 && !slices.ContainsFunc(devices, func(d counters.Device) bool { return pattern.Matches(d.Name, d.Address) }) {
			c.Notices = append(c.Notices, fmt.Sprintf("the exclusion %q matches no device's whole name or address", pattern))
		}
	}
}

// An assignment is the values that one setting is given in one place: its
// defaults, the file, an environment variable or the command line.
type assignment struct {
	setting *setting
	values  []value
}

// A value is the unparsed text of a setting. where names its origin, such as a
// flag or a line of the file, for error messages.
type value struct{ text, where string }

func (a assignment) applyTo(c *Config) error {
	for _, v := range a.values {
		if err := a.setting.apply(c, v.text); err != nil {
			return fmt.Errorf("%s: %w", v.where, err)
		}
	}
	return nil
}

// resolve applies the last assignment of each setting. The earlier ones are
// applied to a Config that is thrown away, so that a bad value is reported even
// when it is overridden.
func (c *Config) resolve(assignments []assignment) error {
	for i, a := range assignments {
		into := c
		if slices.ContainsFunc(assignments[i+1:], func(later assignment) bool { return later.setting == a.setting }) && !a.setting.cumulative {
			into = &Config{}
			if a.setting.name == "device.exclude" && len(a.values) > 0 {
				c.Notices = append(c.Notices, "--device.exclude replaces the list at "+a.values[0].where)
			}
		}
		if err := a.applyTo(into); err != nil {
			return err
		}
	}
	return nil
}
