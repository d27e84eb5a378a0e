package sysfs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// tree makes a sysfs of these files. A content that begins with "->" makes a link.
func tree(t *testing.T, files map[string]string) FS {
	root := t.TempDir()
	for path, content := range files {
		path = filepath.Join(root, path)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(content, "->"); err == nil && isLink {
			err = os.Symlink(filepath.Join(root, target), path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content+"\n"), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return FS(root)
}

// The lab's cards sit on the root bus, and report no PCIe errors.
func TestPCIeBehindASwitch(t *testing.T) {
	const (
		rootPort   = "devices/pci0000:00/0000:00:01.0"
		upstream   = rootPort + "/0000:01:00.0"
		downstream = upstream + "/0000:02:00.0"
		card       = downstream + "/0000:03:00.0"
	)
	files := map[string]string{
		"class/infiniband/mlx5_0/device": "->" + card,
		card + "/aer_dev_correctable":    "RxErr 2\nBadTLP 1\nTOTAL_ERR_COR 3",
	}
	for dir, link := range map[string][4]string{
		rootPort: {"16.0", "8", "16.0", "16"}, upstream: {"16.0", "8", "32.0", "16"},
		downstream: {"32.0", "16", "32.0", "255"}, card: {"32.0", "16", "32.0", "16"},
	} {
		files[dir+"/current_link_speed"], files[dir+"/current_link_width"] = link[0]+" GT/s PCIe", link[1]
		files[dir+"/max_link_speed"], files[dir+"/max_link_width"] = link[2]+" GT/s PCIe", link[3]
	}
	pcie := tree(t, files).PCIe("mlx5_0", false)
	if got, want := pcie.Links(), []PCIeLink{
		{Address: "0000:03:00.0", Speed: 32, MaxSpeed: 32, PeerSpeed: 32, Width: 16, MaxWidth: 16},
		{Address: "0000:01:00.0", Speed: 16, MaxSpeed: 32, PeerSpeed: 16, Width: 8, MaxWidth: 16, PeerWidth: 16},
	}; !slices.Equal(got, want) {
		t.Errorf("the links are %+v", got)
	}
	if count, ok := pcie.Errors("correctable"); count != 3 || !ok {
		t.Errorf("%d correctable errors", count)
	}
	if _, ok := pcie.Errors("fatal"); ok {
		t.Error("a count without a file")
	}
}

func TestSubfunctionHasAParent(t *testing.T) {
	const dir = "devices/0000:03:00.0/mlx5_core.sf.2"
	got := tree(t, map[string]string{dir + "/sfnum": "88", "class/infiniband/mlx5_2/device": "->" + dir}).Function("mlx5_2")
	if got != (Function{Address: "mlx5_core.sf.2", Parent: "0000:03:00.0", Virtual: true}) {
		t.Errorf("it is %+v", got)
	}
}
