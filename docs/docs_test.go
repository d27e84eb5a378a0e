package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

var (
	link      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^a-z0-9 _-]`)
	// packaged matches the files that a package installs beside the manual.
	packaged = regexp.MustCompile(`^\.\./(docs/|deploy/.*[^/]$|README|CHANGELOG)`)
)

func hasHeading(page, slug string) bool {
	for _, h := range heading.FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == slug {
			return true
		}
	}
	return false
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range append(pages, "../README.md", "../CHANGELOG.md") {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if content, err := os.ReadFile(target); err != nil || !packaged.MatchString(target) {
				t.Errorf("%s links to %s, which is not a file of the package", page, target)
			} else if match[2] != "" && !hasHeading(string(content), match[2]) {
				t.Errorf("%s links to #%s, which %s lacks", page, match[2], target)
			}
		}
	}
}
