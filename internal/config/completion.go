package config

import (
	"fmt"
	"strings"
)

// flagWords returns the flags that a command has of its own, as they are typed.
func flagWords(of Command) string {
	var words []string
	for _, s := range settings {
		if s.command != of || s.hidden {
			continue
		}
		if words = append(words, "--"+s.name); s.isSwitch() && !s.flagOnly {
			words = append(words, "--no-"+s.name)
		}
	}
	if of == QPCounters {
		words = append(words, "on", "off")
	}
	return strings.Join(words, " ")
}

// offers returns shell code that sets $offers from the words typed so far. It
// suits both bash and zsh.
func offers(typed string) string {
	var names, cases string
	for _, c := range commands {
		names += string(c.name) + " "
		cases += fmt.Sprintf("\t*' %s '*) offers='%s' ;;\n", c.name, flagWords(c.name))
	}
	return fmt.Sprintf("\tlocal offers\n\tcase \" %s \" in\n%s\t*) offers='%s%s' ;;\n\tesac\n\toffers=\"$offers %s --help --version\"\n",
		typed, cases, names, flagWords(Serve), flagWords(None))
}

func bashCompletion(string) string {
	return "# bash completion for rdmastatd\n_rdmastatd() {\n" +
		"\t[[ ${COMP_WORDS[COMP_CWORD]} == = || ${COMP_WORDS[COMP_CWORD - 1]} == = ]] && return\n" +
		offers("${COMP_WORDS[*]:0:COMP_CWORD}") +
		"\tmapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"${COMP_WORDS[COMP_CWORD]}\")\n}\n" +
		"complete -o default -F _rdmastatd rdmastatd\n"
}

func zshCompletion(string) string {
	return "#compdef rdmastatd\n\ncompset -P '--*=' && { _files; return }\n() {\n" +
		offers("${words[1,CURRENT-1]}") + "\tcompadd -- ${=offers} || _files\n}\n"
}
