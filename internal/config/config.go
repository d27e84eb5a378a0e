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
	"github.com/rdmastatd/rdmastatd/internal/check"
	"github.com/rdmastatd/rdmastatd/internal/scan"
)

// A Command is what the program was asked to do.
type Command string

// The commands. Parse returns None when it has printed the help, the version or
// the like, and nothing is left to do.
const (
	None        Command = ""
	Serve       Command = "serve"
	Check       Command = "check"
	CheckConfig Command = "check-config"
	Report      Command = "report"
	Snapshot    Command = "snapshot"
	Top         Command = "top"
	QPCounters  Command = "qp-counters"
)

// Config holds the validated value of every setting.
type Config struct {
	Command Command
	Read    scan.Settings
	Serve   ServeSettings
	Check   CheckSettings
	Top     TopSettings
	// Action is the argument of qp-counters.
	Action   Action
	LogLevel slog.Level
	// Wrapped is the command that report is to run.
	Wrapped []string
	// JSON is --format=json.
	JSON bool
	// Broken is what is wrong with the file or the environment, if --keep-going has
	// made Parse go on without them.
	Broken error
	// Notices are warnings for the user about settings that are valid but suspect.
	Notices []string

	// effective has the values that each setting was given in the end.
	effective map[*setting][]value
	// origin is where the value that is being applied comes from.
	origin string
}

// ServeSettings is the settings of serve.
type ServeSettings struct {
	Addresses               []string
	WebConfigFile           string
	SystemdSocket           bool
	MetricsPath, HealthPath string
	PollInterval            time.Duration
	StateDir                string
	Optional, Sums, Process bool
	// Lean is --metrics.profile=lean.
	Lean bool
}

// CheckSettings is the settings of check. report shares those that name its interval.
type CheckSettings struct {
	check.Settings
	UnknownOK, Suggest bool
}

// TopSettings is the settings of top.
type TopSettings struct {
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
		} else if len(c.Wrapped) > 0 {
			c.Read.Timeout = 3 * time.Second // a hung card delays the command by this much
		}
	}
	for _, name := range c.Read.OwnerLimits.Names {
		if _, known := catalog.Lookup(name); !known {
			c.Notices = append(c.Notices, fmt.Sprintf("owners.counters: %q is no known counter, so only a port that has it will give it", name))
		}
	}
	forService := c.Command == Serve || c.Command == CheckConfig
	rules := []struct {
		broken bool
		cause  string
	}{
		{c.Check.Advance && c.Check.Since == "", "--advance needs --since=FILE"},
		{c.Check.Since != "" && c.Check.Window > 0, "--since and --window are two baselines; give one"},
		{c.Check.From != "" && c.Check.Window > 0, "--window reads this host and --from a file; give one"},
		{c.Check.From != "" && c.Read.Demo, "--demo and --from are two sources; give one"},
		{onCommandLine("fail-on") && !c.Check.Compares(), "--fail-on needs --since=FILE or --window=DURATION"},
		{onCommandLine("hold") && !c.Check.Advance, "--hold needs --advance"},
		{c.Check.Cable != nil && !c.Check.Compares(), "--cable needs --since=FILE or --window=DURATION"},
		{c.Check.Suggest && (c.Check.Compares() || c.JSON), "--suggest prints YAML for the node as it is, so it takes no --since, --window or --format"},
		{c.Command == QPCounters && c.Read.Demo, "qp-counters works on this host, so it has no --demo"},
		{c.Command == Report && c.Check.Compares() == (len(c.Wrapped) > 0), "report needs one of --since=FILE, --window=DURATION and -- COMMAND"},
		{c.Command == Report && c.Check.From != "" && c.Check.Since == "", "--from needs --since=FILE"},
		{c.Command != Report && len(c.Wrapped) > 0, "only report takes a command after --"},
		{forService && c.Serve.MetricsPath == c.Serve.HealthPath, "the metrics path and the health path are the same"},
		{forService && len(c.Serve.Addresses) == 0 && !c.Serve.SystemdSocket, "web.listen-address is empty"},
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
		c.origin = v.where
		if err := a.setting.apply(c, v.text); err != nil {
			return fmt.Errorf("%s: %w", v.where, err)
		}
	}
	if c.effective == nil {
		c.effective = map[*setting][]value{}
	}
	c.effective[a.setting] = append(c.effective[a.setting], a.values...)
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
