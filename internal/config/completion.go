package config

import (
	"fmt"
	"strings"
)

// flagWords returns the flags and arguments that belong to one command, separated
// by spaces. For None, it returns the flags that all commands share.
func flagWords(of Command) string {
	var words []string
	for _, s := range settings {
		if !s.belongsTo(of) || s.hidden {
			continue
		}
		if words = append(words, "--"+s.name); s.isSwitch() && !s.flagOnly {
			words = append(words, "--no-"+s.name)
		}
	}
	if of == QPCounters {
		words = append(words, actions...)
	}
	return strings.Join(words, " ")
}

// offers returns code for bash and zsh that sets $offers to the possible
// completions. typed is a shell expression for the words before the cursor.
func offers(typed string) string {
	var names, cases string
	for _, c := range commands {
		names += string(c.name) + " "
		cases += fmt.Sprintf("\t*' %s '*) offers='%s' ;;\n", c.name, flagWords(c.name))
	}
	return fmt.Sprintf("\tlocal offers\n\tcase \" %s \" in\n%s\t*) offers='%s%s' ;;\n\tesac\n\toffers=\"$offers %s --help --version\"\n",
		typed, cases, names, flagWords(Serve), flagWords(None))
}

// choices returns a line of shell code for each flag whose value is one of a few
// words. format takes the name of the flag and those words.
func choices(format string) string {
	var cases []string
	for _, s := range settings {
		if words := strings.Split(s.placeholder, "|"); len(words) > 1 && !strings.Contains(s.placeholder, "=") {
			cases = append(cases, fmt.Sprintf(format, s.name, strings.Join(words, " ")))
		}
	}
	return strings.Join(cases, "")
}

func bashCompletion(string) string {
	return "# bash completion for rdmastatd\n_rdmastatd() {\n" +
		"\tlocal flag=${COMP_WORDS[COMP_CWORD - 1]} word=${COMP_WORDS[COMP_CWORD]}\n" +
		"\t[[ $word == = ]] && flag+== word=\n" +
		"\t[[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}=\n" +
		offers("${COMP_WORDS[*]:0:COMP_CWORD}") +
		"\tcase $flag in\n" + choices("\t--%s=) offers='%s' ;;\n") + "\t*=) return ;;\n\tesac\n" +
		"\tmapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$word\")\n}\n" +
		"complete -o default -F _rdmastatd rdmastatd\n"
}

func zshCompletion(string) string {
	return "#compdef rdmastatd\n\n" + choices("compset -P '--%s=' && { compadd %s; return }\n") +
		"compset -P '--*=' && { _files; return }\n() {\n" +
		offers("${words[1,CURRENT-1]}") + "\tcompadd -- ${=offers} || _files\n}\n"
}
