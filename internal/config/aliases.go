package config

import (
	"fmt"
	"slices"
	"strings"
)

// An Alias is one of rdma_exporter's flags, which is also an environment
// variable, and the setting that it stands for.
type Alias struct {
	Flag, Setting string
}

// Aliases is all of rdma_exporter's flags.
var Aliases = []Alias{
	{Flag: "listen-address", Setting: "web.listen-address"},
	{Flag: "metrics-path", Setting: "web.telemetry-path"},
	{Flag: "health-path", Setting: "web.health-path"},
	{Flag: "log-level", Setting: "log.level"},
	{Flag: "scrape-timeout", Setting: "read.timeout"},
	{Flag: "exclude-devices", Setting: "exclude-devices"},
	{Flag: "sysfs-root", Setting: "sysfs-root"},
	{Flag: "collector.ethtool", Setting: "collector.ethtool"},
	{Flag: "collector.optional-counters", Setting: "collector.optional-counters"},
	{Flag: "collector.qp-counters", Setting: "collector.qp-counters"},
}

// Variable returns the name of the alias in the environment.
func (a Alias) Variable() string {
	return "RDMA_EXPORTER_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(a.Flag))
}

func environmentSources(getenv func(string) string) (sources []source) {
	for _, a := range Aliases {
		variable := a.Variable()
		text := strings.TrimSpace(getenv(variable))
		if text == "" {
			continue
		}
		sources = append(sources, source{findSetting(a.Setting), []value{{text, variable}}})
	}
	return sources
}

// translate rewrites rdma_exporter's flags, and the forms that its parser takes
// (-flag, --switch=false), as ours.
func translate(args []string) ([]string, error) {
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			continue
		}
		name, text, hasText := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if j := slices.IndexFunc(Aliases, func(a Alias) bool { return a.Flag == name }); j >= 0 {
			name = Aliases[j].Setting
		}
		s := findSetting(name)
		switch {
		case s == nil && len(name) == 1: // a short flag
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
			// Joined, so that a value may begin with - or @.
			args = slices.Replace(args, i, i+2, "--"+name+"="+args[i+1])
		default:
			args[i] = "--" + name
		}
	}
	return args, nil
}
