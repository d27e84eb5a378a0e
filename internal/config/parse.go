package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
)

// A Program is the process that Parse works for.
type Program struct {
	Args    []string
	Getenv  func(string) string
	Version string
	// Out receives the help, the version and the man page.
	Out io.Writer
}

// documents are what these flags print for a version, in place of kingpin's own.
var documents = map[string]func(version string) string{
	"--help-man": manPage, "--completion-script-bash": bashCompletion, "--completion-script-zsh": zshCompletion,
}

// Parse returns the settings. Flags override rdma_exporter's variables, and
// both override the file.
func Parse(p Program) (*Config, error) {
	args, err := translate(p.Args)
	if err != nil {
		return nil, err
	}
	c := &Config{}
	for flag, generate := range documents {
		if slices.Contains(args, flag) {
			_, err := io.WriteString(p.Out, generate(p.Version))
			return c, err
		}
	}
	flags, err := c.parseFlags(p, args)
	if err != nil || c.Command == None {
		return c, err
	}
	given := func(name string) int {
		return slices.IndexFunc(flags, func(s source) bool { return s.setting.name == name })
	}

	path := defaultFile
	if i := given("config.file"); i >= 0 {
		path = flags[i].values[0].text
	}
	file, err := fileSources(path)
	if err != nil && (given("config.file") >= 0 || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	if err := c.resolve(slices.Concat(defaultSources(), file, environmentSources(p.Getenv), flags)); err != nil {
		return nil, err
	}
	return c, c.finish(func(name string) bool { return given(name) >= 0 })
}

func defaultSources() []source {
	sources := make([]source, len(settings))
	for i, s := range settings {
		sources[i].setting = s
		for _, text := range s.defaults {
			sources[i].values = append(sources[i].values, value{text, "the default of " + s.name})
		}
	}
	return sources
}

// A flagValue collects the text of one flag for kingpin.
type flagValue source

func (f *flagValue) Set(text string) error {
	f.values = append(f.values, value{text, "--" + f.setting.name})
	return nil
}
func (f *flagValue) String() string     { return "" }
func (f *flagValue) IsBoolFlag() bool   { return f.setting.isSwitch() }
func (f *flagValue) IsCumulative() bool { return f.setting.list }

// parseFlags sets the command and returns the flags that were given.
func (c *Config) parseFlags(p Program, args []string) ([]source, error) {
	answered := false
	app := kingpin.New("rdmastatd", summary+"\n"+commands[0].exampleText()).Version("rdmastatd " + p.Version).
		UsageWriter(p.Out).ErrorWriter(io.Discard).UsageTemplate(helpTemplate).Terminate(func(int) { answered = true })
	app.HelpFlag.Short('h').Help("Show help, also for a command.")
	app.VersionFlag.Help("Show the version.")

	clauses := map[Command]*kingpin.CmdClause{}
	for _, cmd := range commands {
		clauses[cmd.name] = app.Command(string(cmd.name), cmd.summary).HelpLong(cmd.details + "\n" + cmd.exampleText())
	}
	clauses[Serve].Default()
	state := clauses[QPCounters].Arg("state", "on or off.").Required().Enum("on", "off")

	values := make([]flagValue, len(settings))
	for i, s := range settings {
		define := app.Flag
		if s.command != None {
			define = clauses[s.command].Flag
		}
		flag := define(s.name, s.fullHelp()).PlaceHolder(s.placeholder)
		if s.hidden {
			flag.Hidden()
		}
		values[i].setting = s
		flag.SetValue(&values[i])
	}

	name, err := app.Parse(args)
	if answered {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w; see rdmastatd --help", err)
	}
	c.Command, c.QPCountersOn = Command(name), *state == "on"
	var given []source
	for _, v := range values {
		if len(v.values) > 0 {
			given = append(given, source(v))
		}
	}
	return given, nil
}

func (s *setting) fullHelp() string {
	help := s.help
	if s.list {
		help += " Repeatable."
	}
	switch {
	case s.isSwitch() && slices.Equal(s.defaults, on):
		help += " Default: on."
	case !s.isSwitch() && len(s.defaults) > 0:
		help += " Default: " + strings.Join(s.defaults, ", ") + "."
	}
	return help
}
