package role

import "testing"

func TestRole(t *testing.T) {
	for facts, want := range map[Facts]Role{
		{}:                                Uplink,
		{HasParent: true}:                 VF,
		{SubDevice: true}:                 Plane,
		{Switchdev: true}:                 Representor,
		{Switchdev: true, Physical: true}: Uplink,
	} {
		if got := facts.Role(); got != want {
			t.Errorf("%+v is %s, want %s", facts, got, want)
		}
	}
}

func TestIsPhysical(t *testing.T) {
	for name, want := range map[string]bool{"p0": true, "p12s3": true, "pf0": false, "pf0vf1": false, "c1pf0sf88": false, "": false} {
		if IsPhysical(name) != want {
			t.Errorf("IsPhysical(%q) is %v", name, !want)
		}
	}
}
