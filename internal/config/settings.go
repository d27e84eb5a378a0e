package config

import (
	"slices"

	"github.com/rdmastatd/rdmastatd/internal/check/rules"
)

// defaultFile is read by every command, if it exists.
const defaultFile = "/etc/rdmastatd/config.yml"

// A setting is one flag, and the key of the same name in the file.
type setting struct {
	name string
	// commands are those that have the flag. Without any, every command has it.
	commands []Command
	// placeholder stands for the value in the help, as FILE does in --since=FILE.
	// Without one, the setting is a boolean switch. If it has the form a|b, the
	// shell completions offer those words.
	placeholder string
	// list makes the flag repeatable, and lets the file give a sequence.
	list bool
	// defaults are parsed like the user's values, and are added to the help.
	defaults []string
	help     string
	// apply validates one value and stores it in c. For a list it is called once
	// for each item.
	apply func(c *Config, text string) error

	// flagOnly refuses the setting in the configuration file.
	flagOnly bool
	// hidden leaves it out of the help, the man page and the completions.
	hidden bool
	// cumulative combines the values from all places. Otherwise the place with the
	// highest precedence replaces the others.
	cumulative bool
}

// on and off are the defaults of switches.
var on, off = []string{"true"}, []string{"false"}

// settings lists every setting, in the order of the help.
var settings = []*setting{
	{name: "config.file", placeholder: "FILE", flagOnly: true, apply: func(*Config, string) error { return nil },
		help: "Configuration file. Default: " + defaultFile + ", if it exists."},
	{name: "demo", defaults: off, flagOnly: true, help: "Use a built-in recording of a healthy host in place of this one.",
		apply: func(c *Config, s string) error { return setBool(&c.Read.Demo, s) }},
	{name: "device.include", placeholder: "REGEXP", list: true, help: "Read only devices whose whole name or PCI address matches.",
		apply: func(c *Config, s string) error { return addPattern(&c.Read.Include, s) }},
	{name: "device.exclude", placeholder: "REGEXP", list: true, help: "Send no request to devices whose whole name or PCI address matches.",
		apply: func(c *Config, s string) error { return addPattern(&c.Read.Exclude, s) }},
	{name: "device.vfs", defaults: on, help: "Read virtual functions.",
		apply: func(c *Config, s string) error { return setBool(&c.Read.VFs, s) }},
	{name: "collector.port", defaults: on, help: "Read each port's state, rate and counters/ files.",
		apply: func(c *Config, s string) error {
			err := setBool(&c.Read.Link, s)
			c.Read.Files = c.Read.Link
			return err
		}},
	{name: "collector.ethtool", defaults: on, help: "Read pause, buffer, FEC, PCIe and vport counters.",
		apply: func(c *Config, s string) error { return setBool(&c.Read.Ethtool, s) }},
	{name: "collector.resources", defaults: on, help: "Count each device's queue pairs, memory regions and other objects.",
		apply: func(c *Config, s string) error { return setBool(&c.Read.Resources, s) }},
	{name: "collector.adapter", defaults: on, help: "Read the PCIe link, the temperatures, the firmware's health and the MTU.",
		apply: func(c *Config, s string) error { return setBool(&c.Read.Adapter, s) }},
	{name: "collector.owners", defaults: off, help: "Name the job, pod, container, unit or process that holds each device, and the one behind each dynamic counter.",
		apply: func(c *Config, s string) error { return setBool(&c.Read.Owners, s) }},
	{name: "owners.counters", placeholder: "NAME", list: true, help: "Counters to give for each owner.",
		defaults: []string{"packet_seq_err", "out_of_sequence", "local_ack_timeout_err", "req_transport_retries_exceeded",
			"rnr_nak_retry_err", "out_of_buffer", "rx_write_requests", "rdma_tx_bytes", "rdma_rx_bytes"},
		apply: func(c *Config, s string) error { return addDynamicNames(&c.Read.OwnerLimits.Names, s) }},
	{name: "owners.max", placeholder: "N", defaults: []string{"64"}, help: `Most owners on one port. The rest are summed as "other".`,
		apply: func(c *Config, s string) error { return setNumber(&c.Read.OwnerLimits.Max, s, 1) }},
	{name: "owners.interval", placeholder: "DURATION", defaults: []string{"1s"}, help: "How often owners' counters are sampled between scrapes.",
		apply: func(c *Config, s string) error { return setDuration(&c.Read.OwnerInterval, s) }},
	{name: "read.timeout", placeholder: "DURATION", help: "Longest wait for the devices. Default: 5s, but 4s for check and 3s for a report on a command.",
		apply: func(c *Config, s string) error { return setDuration(&c.Read.Timeout, s) }},
	{name: "log.level", placeholder: "LEVEL", defaults: []string{"info"}, help: "Least level to log: debug, info, warn or error.",
		apply: func(c *Config, s string) error { return setLevel(&c.LogLevel, s) }},

	{name: "web.listen-address", commands: []Command{Serve}, placeholder: "ADDRESS", list: true, defaults: []string{":9879"}, help: "Address to listen on.",
		apply: func(c *Config, s string) error { return addAddress(&c.Serve.Addresses, s) }},
	{name: "web.config.file", commands: []Command{Serve}, placeholder: "FILE", help: "exporter-toolkit file for TLS and basic authentication.",
		apply: func(c *Config, s string) error { c.Serve.WebConfigFile = s; return nil }},
	{name: "web.systemd-socket", commands: []Command{Serve}, defaults: off, help: "Listen on the sockets that systemd passes, and fail without any.",
		apply: func(c *Config, s string) error { return setBool(&c.Serve.SystemdSocket, s) }},
	{name: "web.telemetry-path", commands: []Command{Serve}, placeholder: "PATH", defaults: []string{"/metrics"}, help: "Path of the metrics.",
		apply: func(c *Config, s string) error { return setURLPath(&c.Serve.MetricsPath, s) }},
	{name: "web.health-path", commands: []Command{Serve}, placeholder: "PATH", defaults: []string{"/healthz"}, help: "Path of the liveness check.",
		apply: func(c *Config, s string) error { return setURLPath(&c.Serve.HealthPath, s) }},
	{name: "metrics.profile", commands: []Command{Serve}, placeholder: "full|lean", defaults: []string{"full"},
		help:  "With lean, read and export only what the alerts and the dashboard's fleet row need.",
		apply: func(c *Config, s string) error { return setChoice(&c.Serve.Lean, s, "full", "lean") }},
	{name: "poll.interval", commands: []Command{Serve}, placeholder: "DURATION", defaults: []string{"5s"},
		help:  "Read the hardware counters when no scrape has for this long, so that no wrap is missed.",
		apply: func(c *Config, s string) error { return setDuration(&c.Serve.PollInterval, s) }},
	{name: "state.dir", commands: []Command{Serve}, placeholder: "DIR",
		help: "Where totals are carried over a restart. " +
			"Default: $STATE_DIRECTORY, else $RUNTIME_DIRECTORY, else /run/rdmastatd if this user owns it, " +
			"else rdmastatd in the user's cache directory.",
		apply: func(c *Config, s string) error { return setPath(&c.Serve.StateDir, s) }},
	{name: "collector.optional-counters", commands: []Command{Serve}, defaults: on, help: "Export the optional counters that are switched on.",
		apply: func(c *Config, s string) error { return setBool(&c.Serve.Optional, s) }},
	{name: "collector.qp-counters", commands: []Command{Serve}, defaults: on, help: "Export the sums of the dynamic counters by QP type.",
		apply: func(c *Config, s string) error { return setBool(&c.Serve.Sums, s) }},
	{name: "collector.process", commands: []Command{Serve}, defaults: off, help: "Export the daemon's own go_* and process_* metrics.",
		apply: func(c *Config, s string) error { return setBool(&c.Serve.Process, s) }},

	{name: "expect", commands: []Command{Serve, Check, Report, Top}, list: true,
		placeholder: "ports=N[,rate=GBPS][,link=ib|roce][,device=REGEXP][,mtu=BYTES][,pcie=GTxLANES][,firmware=VERSION]",
		help:        "Want at least N active uplinks with these properties. A port meets only one expectation, and one that fits none cannot fail the node.",
		apply:       func(c *Config, s string) error { return addParsed(&c.Check.Expect, s, rules.ParseExpectation) }},
	{name: "suggest", commands: []Command{Check}, defaults: off, flagOnly: true, help: "Print the expect: lines that describe this node, and no verdict.",
		apply: func(c *Config, s string) error { return setBool(&c.Check.Suggest, s) }},
	{name: "since", commands: []Command{Check, Report}, placeholder: "FILE", flagOnly: true, help: "Cover the time since this snapshot was taken.",
		apply: func(c *Config, s string) error { return setPath(&c.Check.Since, s) }},
	{name: "advance", commands: []Command{Check}, defaults: off, flagOnly: true, help: "After judging, replace the --since file, or create it.",
		apply: func(c *Config, s string) error { return setBool(&c.Check.Advance, s) }},
	{name: "hold", commands: []Command{Check}, placeholder: "DURATION", defaults: []string{"0"}, help: "With --advance, keep an event's fault for this long.",
		apply: func(c *Config, s string) error { return setHold(&c.Check.Hold, s) }},
	{name: "window", commands: []Command{Check, Report}, placeholder: "DURATION", flagOnly: true, help: "Wait this long, and cover that time.",
		apply: func(c *Config, s string) error { return setDuration(&c.Check.Window, s) }},
	{name: "cable", commands: []Command{Check}, placeholder: "DEVICE[/PORT]", flagOnly: true,
		help:  "With --window or --since, test this one link. Any error that points to its cable is a fault.",
		apply: func(c *Config, s string) (err error) { c.Check.Cable, err = rules.ParseCable(s); return err }},
	{name: "fail-on", commands: []Command{Check}, placeholder: "NAME[=N]", list: true,
		help: "Make a fault of a counter's rise by N or more (default 1). NAME is the kernel's or the metric's.",
		apply: func(c *Config, s string) error {
			return addParsed(&c.Check.FailOn, s, func(s string) (rules.Threshold, error) {
				threshold, err := rules.ParseThreshold(s)
				threshold.Where = c.origin
				return threshold, err
			})
		}},
	{name: "keep-going", commands: []Command{Check}, defaults: off, flagOnly: true,
		help:  "Do not exit 64 for a bad configuration file. A misspelled fail-on name is a warning, and any other error makes the verdict unknown. Both go to syslog.",
		apply: func(c *Config, s string) error { return setBool(&c.Check.KeepGoing, s) }},
	{name: "unknown-ok", commands: []Command{Check}, defaults: off, help: "Exit 0, not 2, when the verdict is unknown.",
		apply: func(c *Config, s string) error { return setBool(&c.Check.UnknownOK, s) }},
	{name: "from", commands: []Command{Check, Report}, placeholder: "FILE", flagOnly: true, help: "Read this snapshot in place of the host.",
		apply: func(c *Config, s string) error { return setPath(&c.Check.From, s) }},
	{name: "format", commands: []Command{Check, Report}, placeholder: "text|json", defaults: []string{"text"}, flagOnly: true, help: "Form of the output.",
		apply: func(c *Config, s string) error { return setChoice(&c.JSON, s, "text", "json") }},

	{name: "interval", commands: []Command{Top}, placeholder: "DURATION", defaults: []string{"1s"}, flagOnly: true, help: "Time between refreshes.",
		apply: func(c *Config, s string) error { return setDuration(&c.Top.Interval, s) }},
	{name: "count", commands: []Command{Top}, placeholder: "N", defaults: []string{"1"}, flagOnly: true, help: "Tables to print to a pipe, or 0 for no end.",
		apply: func(c *Config, s string) error { return setNumber(&c.Top.Count, s, 0) }},

	{name: "exclude-devices", placeholder: "NAMES", list: true, flagOnly: true, hidden: true, cumulative: true,
		apply: func(c *Config, s string) error { return addExactNames(&c.Read.Exclude, s) }},
	{name: "sysfs-root", placeholder: "DIR", flagOnly: true, hidden: true, apply: func(_ *Config, s string) error { return checkSysfsRoot(s) }},
}

func findSetting(name string) *setting {
	if i := slices.IndexFunc(settings, func(s *setting) bool { return s.name == name }); i >= 0 {
		return settings[i]
	}
	return nil
}

func (s *setting) isSwitch() bool { return s.placeholder == "" }

// belongsTo reports whether a command has the flag for itself. For None, it reports
// whether all commands share the flag.
func (s *setting) belongsTo(command Command) bool {
	return slices.Contains(s.commands, command) || command == None && len(s.commands) == 0
}
