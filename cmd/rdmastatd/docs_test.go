package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// An example is a console block with one command, after a comment that says how its
// output is made. A bare "output" runs the command as it is shown. "output of" names
// one that replays a recording, for a command that needs RDMA hardware.
var example = regexp.MustCompile("(?s)(<!-- output(?: of: ([^\n]*))? -->\n```console\n\\$ ([^\n]*)\n)(.*?)```")

func TestDocsShowRealOutput(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, path := range append(pages, "../../README.md") {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		fresh := example.ReplaceAllStringFunc(string(page), func(block string) string {
			parts := example.FindStringSubmatch(block)
			head, command := parts[1], parts[2]
			if command == "" {
				command = parts[3]
			}
			cmd := exec.Command("bash", "-c", command)
			cmd.Dir, cmd.Env = "../../docs/examples", append(os.Environ(), "GORACE=atexit_sleep_ms=0", "RDMA_EXPORTER_SCRAPE_TIMEOUT=1m")
			out, _ := cmd.CombinedOutput() // a verdict is no failure, and anything else shows
			return head + strings.TrimRight(string(out), "\n") + "\n```"
		})
		switch {
		case fresh == string(page):
		case os.Getenv("UPDATE_DOCS") == "":
			t.Errorf("the output in %s is out of date; run make docs", path)
		default:
			if err := os.WriteFile(path, []byte(fresh), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}
