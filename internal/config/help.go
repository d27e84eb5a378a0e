package config

import (
	"fmt"
	"strings"
)

// helpTemplate is for kingpin. Unlike its own, it puts a command's flags before
// the shared ones and keeps the lines of examples whole.
const helpTemplate = `{{define "flags"}}{{range .}}{{if not .Hidden}}  --{{if and .IsBoolFlag (ne .Name "help") (ne .Name "version")}}[no-]{{end}}{{.Name}}{{if not .IsBoolFlag}}={{.PlaceHolder}}{{end}}
{{.Help | Wrap 6}}{{end}}{{end}}{{end -}}
{{with .Context.SelectedCommand -}}
Usage: rdmastatd {{.Name}} [FLAGS]{{range .Args}} {{.Help}}{{end}}

{{.Help}}
{{.HelpLong}}
{{if .Flags}}Flags:
{{template "flags" .Flags}}
{{end -}}
{{else -}}
Usage: rdmastatd [COMMAND] [FLAGS]

{{.App.Help}}
Commands:
{{range .App.Commands}}{{if ne .Name "help"}}{{printf "  %-13s %s" .Name .Help}}
{{end}}{{end}}
Flags of serve:
{{range .App.Commands}}{{if .Default}}{{template "flags" .Flags}}{{end}}{{end}}
{{end -}}
Flags of every command:
{{template "flags" .App.Flags}}`

func (c command) exampleText() string {
	text := []byte("\nExamples:\n")
	for _, e := range c.examples {
		text = fmt.Appendf(text, "  # %s\n  %s\n", e.purpose, e.line)
	}
	return string(text)
}

// manPage returns rdmastatd(1) in roff.
func manPage(version string) string {
	roff := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`).Replace
	var b strings.Builder
	flags := func(of Command) {
		for _, s := range settings {
			switch {
			case !s.belongsTo(of) || s.hidden:
			case s.isSwitch():
				fmt.Fprintf(&b, ".TP\n\\fB%s\\fR\n%s\n", roff("--[no-]"+s.name), roff(s.fullHelp()))
			default:
				fmt.Fprintf(&b, ".TP\n\\fB%s\\fR=\\fI%s\\fR\n%s\n", roff("--"+s.name), roff(s.placeholder), roff(s.fullHelp()))
			}
		}
	}

	fmt.Fprintf(&b, ".TH RDMASTATD 1 \"\" \"rdmastatd %s\"\n.nh\n.ad l\n.SH NAME\nrdmastatd \\- %s\n", roff(version), strings.TrimSuffix(summary, "."))
	b.WriteString(".SH SYNOPSIS\n.B rdmastatd\n.RI [ COMMAND \"] [\" FLAGS ]\n.SH OPTIONS\nEvery command takes these.\n")
	flags(None)
	b.WriteString(".SH COMMANDS\n")
	for _, c := range commands {
		fmt.Fprintf(&b, ".SS %s\n%s\n%s\n", roff(string(c.name)), roff(c.summary), roff(c.details))
		flags(c.name)
		for _, e := range c.examples {
			fmt.Fprintf(&b, ".PP\n%s:\n.IP\n.EX\n%s\n.EE\n", roff(e.purpose), roff(e.line))
		}
	}
	b.WriteString(".SH ENVIRONMENT\nrdma_exporter's flags and variables are taken too.\n")
	for _, a := range aliases {
		fmt.Fprintf(&b, ".TP\n.B %s\nThe same as %s.\n", a.variable(), roff("--"+a.flag))
	}
	fmt.Fprintf(&b, ".SH FILES\n.TP\n.I %s\nYAML whose keys are the names of flags. Flags override it.\n", defaultFile)
	b.WriteString(".SH SEE ALSO\n.BR rdma\\-statistic (8),\nand the manual in\n.IR /usr/share/doc/rdmastatd .\n")
	return b.String()
}
