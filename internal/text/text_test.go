package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestEscape(t *testing.T) {
	for in, want := range map[string]string{
		`a b"é\n`: `a b"é\n`, "\x1b[2J\n": `\x1b[2J\x0a`, "cut \xc3": `cut \xc3`, `cut \xc3`: `cut \x5cxc3`,
		"\u009b\u202e": `\xc2\x9b\xe2\x80\xae`, "\ufffd": "\ufffd",
	} {
		if got := Escape(in); got != want {
			t.Errorf("Escape(%q) = %q, want %q", in, got, want)
		}
	}
}

func FuzzEscape(f *testing.F) {
	f.Add("\xff", `\xff`)
	f.Add("\\\xff", `\\xff`)
	f.Fuzz(func(t *testing.T, a, b string) {
		got := Escape(a)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) || Printable(got) != got {
			t.Errorf("Escape(%q) = %q", a, got)
		}
		if a != b && got == Escape(b) {
			t.Errorf("%q and %q both give %q", a, b, got)
		}
	})
}
