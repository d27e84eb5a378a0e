package config

import (
	"fmt"
	"slices"
	"strings"
)

// An alias maps one of rdma_exporter's flags to the setting that it stands for.
// Each can also be given as an environment variable.
type alias struct {
	flag, setting string
}

// aliases lists all of rdma_exporter's flags.
var aliases = []alias{
	{flag: "listen-address", setting: "web.listen-address"},
	{flag: "metrics-path", setting: "web.telemetry-path"},
	{flag: "health-path", setting: "web.health-path"},
	{flag: "log-level", setting: "log.level"},
	{flag: "scrape-timeout", setting: "read.timeout"},
	{flag: "exclude-devices", setting: "exclude-devices"},
	{flag: "sysfs-root", setting: "sysfs-root"},
	{flag: "collector.ethtool", setting: "collector.ethtool"},
	{flag: "collector.optional-counters", setting: "collector.optional-counters"},
	{flag: "collector.qp-counters", setting: "collector.qp-counters"},
}

// variable returns the name of the alias in the environment.
func (a alias) variable() string {
	return "RDMA_EXPORTER_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(a.flag))
}

func environmentAssignments(getenv func(string) string) (assignments []assignment) {
	for _, a := range aliases {
		variable := a.variable()
		text := strings.TrimSpace(getenv(variable))
		if text == "" {
			continue
		}
		assignments = append(assignments, assignment{findSetting(a.setting), []value{{text, variable}}})
	}
	return assignments
}

// normalizeArgs rewrites a command line into the form that kingpin accepts. It
// replaces rdma_exporter's flag names with ours, -flag with --flag, and
// --switch=false with --no-switch.
func normalizeArgs(args []string) ([]string, error) {
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			continue
		}
		name, text, hasText := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if j := slices.IndexFunc(aliases, func(a alias) bool { return a.flag == name }); j >= 0 {
			name = aliases[j].setting
		}
		s := findSetting(name)
		switch {
		case s == nil && len(name) == 1: // a short flag
		case hasText && strings.HasPrefix(name, "no-"):
			return nil, fmt.Errorf("--%s takes no value", name)
		case s != nil && s.isSwitch() && hasText:
			on, err := parseBool(text)
			if err != nil {
				return nil, fmt.Errorf("--%s: %w", name, err)
			}
			if args[i] = "--" + name; !on {
				args[i] = "--no-" + name
			}
		case hasText:
			args[i] = "--" + name + "=" + text
		case s != nil && !s.isSwitch() && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--"):
			// Join the value to its flag. As a separate argument, kingpin would take
			// -value for a flag and @value for a file of arguments.
			args = slices.Replace(args, i, i+2, "--"+name+"="+args[i+1])
		default:
			args[i] = "--" + name
		}
	}
	return args, nil
}
