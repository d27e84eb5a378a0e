package pattern

import (
	"strings"
	"testing"
)

func TestMatchesWholeNameOrAddress(t *testing.T) {
	p, err := Compile(`mlx5_1|0000:0c:.*`)
	if err != nil {
		t.Fatal(err)
	}
	for device, want := range map[[2]string]bool{
		{"mlx5_1", ""}: true, {"mlx5_10", ""}: false, {"xmlx5_1", ""}: false, {"rail0", "0000:0c:00.0"}: true, {"", ""}: false,
	} {
		if p.Matches(device[0], device[1]) != want {
			t.Errorf("Matches(%q) is %v", device, !want)
		}
	}
	if !(Pattern{}).Matches("any", "") {
		t.Error("the zero Pattern does not match every device")
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		"a)|(b":                            "not a regular expression",
		strings.Repeat("a", maxLength+1):   "too large",
		strings.Repeat("[a-z]{1000}", 100): "too large",
		strings.Repeat(`\pL`, 100):         "too large",
	} {
		if _, err := Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.20q) gives %v, want %q", source, err, want)
		}
	}
}
