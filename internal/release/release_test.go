package release

import "testing"

func TestParse(t *testing.T) {
	for uname, want := range map[[2]string]Kernel{
		{"5.14.0-427.13.1.el9_4.x86_64", "#1 SMP"}:                                 {5, 14, 0},
		{"6.1.0-39-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.148-1 (2025-08-26)"}: {6, 1, 148},
		{"7.3-rc1", "#1 SMP"}: {7, 3, 0},
	} {
		if got := Parse(uname[0], uname[1]); got != want {
			t.Errorf("%q is %v, want %v", uname, got, want)
		}
	}
}

func TestAtLeast(t *testing.T) {
	if k := (Kernel{6, 1, 5}); !k.AtLeast(6, 1, 5) || !k.AtLeast(5, 16, 9) || k.AtLeast(6, 1, 6) || k.AtLeast(6, 2, 0) {
		t.Errorf("%v is compared wrongly", k)
	}
}
