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

// A Program is the input and output of Parse: the process's arguments,
// environment and version.
type Program struct {
	Args    []string
	Getenv  func(string) string
	Version string
	// Out receives the help, the version and the man page.
	Out io.Writer
}

// generators maps each flag that prints a file for the packages to the function
// that generates it. They replace kingpin's flags of the same names, whose output
// omits the --no- form of every switch, the values of flags and the examples of
// commands.
var generators = map[string]func(version string) string{
	"--help-man": manPage, "--completion-script-bash": bashCompletion, "--completion-script-zsh": zshCompletion,
}

// Parse returns the validated settings. Flags override rdma_exporter's
// environment variables, and both override the configuration file.
func Parse(p Program) (*Config, error) {
	c := &Config{}
	if i := slices.Index(p.Args, "--"); i >= 0 {
		p.Args, c.Wrapped = p.Args[:i], p.Args[i+1:]
	}
	args, err := normalizeArgs(p.Args)
	if err != nil {
		return nil, err
	}
	for flag, generate := range generators {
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
		return slices.IndexFunc(flags, func(a assignment) bool { return a.setting.name == name })
	}

	path := defaultFile
	if i := given("config.file"); i >= 0 {
		path = flags[i].values[0].text
	}
	file, err := fileAssignments(path)
	if errors.Is(err, fs.ErrNotExist) && given("config.file") < 0 {
		err = nil
	}
	command := *c
	if err == nil {
		err = c.resolve(slices.Concat(defaultAssignments(), file, environmentAssignments(p.Getenv), flags))
	}
	if err != nil {
		c = &command
		if c.resolve(slices.Concat(defaultAssignments(), flags)) != nil || !c.Check.KeepGoing {
			return nil, err
		}
		c.Broken = err
	}
	return c, c.finish(func(name string) bool { return given(name) >= 0 })
}

func defaultOrigin(s *setting) string { return "the default of " + s.name }

func defaultAssignments() []assignment {
	assignments := make([]assignment, len(settings))
	for i, s := range settings {
		assignments[i].setting = s
		for _, text := range s.defaults {
			assignments[i].values = append(assignments[i].values, value{text, defaultOrigin(s)})
		}
	}
	return assignments
}

// A flagValue is a [kingpin.Value] that only records a flag's text. The text is
// parsed later, by the same code as that of the file and the environment.
type flagValue assignment

func (f *flagValue) Set(text string) error {
	f.values = append(f.values, value{text, "--" + f.setting.name})
	return nil
}
func (f *flagValue) String() string     { return "" }
func (f *flagValue) IsBoolFlag() bool   { return f.setting.isSwitch() }
func (f *flagValue) IsCumulative() bool { return f.setting.list }

// parseFlags sets the command and returns the flags that were given.
func (c *Config) parseFlags(p Program, args []string) ([]assignment, error) {
	answered := false // whether kingpin has printed the help or the version
	app := kingpin.New("rdmastatd", summary+"\n"+commands[0].exampleText()).Version("rdmastatd " + p.Version).
		UsageWriter(p.Out).ErrorWriter(io.Discard).UsageTemplate(helpTemplate).Terminate(func(int) { answered = true })
	app.HelpFlag.Short('h').Help("Show help, also for a command.")
	app.VersionFlag.Help("Show the version.")

	clauses := map[Command]*kingpin.CmdClause{}
	for _, cmd := range commands {
		clauses[cmd.name] = app.Command(string(cmd.name), cmd.summary).HelpLong(cmd.details + "\n" + cmd.exampleText())
	}
	clauses[Serve].Default()
	action := clauses[QPCounters].Arg("action", strings.Join(actions, "|")).Required().Enum(actions...)

	withoutDashes := clauses[Report].Arg("command", "[-- COMMAND...]").Strings()

	values := make([]flagValue, len(settings))
	for i, s := range settings {
		values[i].setting = s
		define := func(flag func(name, help string) *kingpin.FlagClause) {
			clause := flag(s.name, s.fullHelp()).PlaceHolder(s.placeholder)
			if s.hidden {
				clause.Hidden()
			}
			clause.SetValue(&values[i])
		}
		if len(s.commands) == 0 {
			define(app.Flag)
		}
		for _, name := range s.commands {
			define(clauses[name].Flag)
		}
	}

	name, err := app.Parse(args)
	if answered {
		return nil, nil
	} else if err != nil {
		if i := slices.IndexFunc(args, func(arg string) bool { return clauses[Command(arg)] != nil }); i >= 0 {
			return nil, fmt.Errorf("%w; see rdmastatd %s --help", err, args[i])
		}
		return nil, fmt.Errorf("%w; see rdmastatd --help", err)
	}
	c.Command, c.Action = Command(name), Action(*action)
	if len(*withoutDashes) > 0 {
		return nil, fmt.Errorf("put -- before the command, as in: rdmastatd report -- %s", (*withoutDashes)[0])
	}
	var given []assignment
	for _, v := range values {
		if len(v.values) > 0 {
			given = append(given, assignment(v))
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
