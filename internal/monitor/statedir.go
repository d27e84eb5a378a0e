package monitor

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// unitRuntimeDir is where the packaged unit keeps its state. systemd before
// version 240 makes the directory and does not name it in the environment.
var unitRuntimeDir = "/run/rdmastatd"

// DefaultStateDir returns the directory for the state, if none is configured.
//
// A unit's state directory comes before its runtime directory, which systemd
// empties at each restart unless it is told not to. If the state is already
// there, it was told.
func DefaultStateDir() (string, error) {
	state, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":")
	runtime, _, _ := strings.Cut(os.Getenv("RUNTIME_DIRECTORY"), ":")
	switch {
	case runtime != "" && (state == "" || isOurs(filepath.Join(runtime, stateFileName))):
		return runtime, nil
	case state != "":
		return state, nil
	case isOurs(unitRuntimeDir):
		return unitRuntimeDir, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "rdmastatd"), nil
}

func isOurs(path string) bool {
	var stat syscall.Stat_t
	return syscall.Stat(path, &stat) == nil && int(stat.Uid) == os.Geteuid()
}
