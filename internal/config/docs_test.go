package config

import (
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/doctable"
)

func TestDocsListTheAliases(t *testing.T) {
	var table strings.Builder
	table.WriteString(doctable.Header("Flag", "Variable", "Stands for"))
	for _, a := range aliases {
		meaning := doctable.Code("--" + a.setting)
		if a.flag == a.setting {
			meaning = "itself"
		}
		table.WriteString(doctable.Row(doctable.Code("--"+a.flag), doctable.Code(a.variable()), meaning))
	}
	doctable.Check(t, "../../docs/moving.md", table.String())
}
