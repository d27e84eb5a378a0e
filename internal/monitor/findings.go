package monitor

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/atomicfile"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
)

const (
	uplinksFileName = "uplinks.json"
	uplinksFormat   = "rdmastatd-uplinks"
	uplinksVersion  = 1
)

// An uplinksFile carries the uplinks that were seen active over a restart.
type uplinksFile struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	BootID  string          `json:"boot_id"`
	Uplinks []*rules.Uplink `json:"uplinks"`
}

// A findingKeeper judges each scrape. It is safe for concurrent use.
type findingKeeper struct {
	config *Config
	// path is "" if nothing is stored.
	path string

	// mu guards the rest.
	mu    sync.Mutex
	judge rules.Judge
	// saved is what was last written, and exists says that the write succeeded.
	saved  []byte
	exists bool
}

func newFindingKeeper(config *Config) *findingKeeper {
	k := &findingKeeper{config: config, judge: rules.Judge{Selects: config.Selects}}
	if slices.Contains(config.Collectors, counters.CollectPort) {
		k.judge.Expect = config.Criteria.Expect
	} else if len(config.Criteria.Expect) > 0 {
		config.Log.Warn("the expectations are not judged, because the port collector is off")
	}
	if config.State.path == "" {
		return k
	}
	k.path = filepath.Join(filepath.Dir(config.State.path), uplinksFileName)
	data, err := os.ReadFile(k.path)
	var file uplinksFile
	if err == nil {
		if err = json.Unmarshal(data, &file); file.Format != uplinksFormat || file.Version != uplinksVersion || slices.Contains(file.Uplinks, nil) {
			err = errors.New("it is damaged, or from a later release")
		}
	}
	if err == nil && file.BootID == config.State.bootID {
		k.judge.Memory.Uplinks, k.saved, k.exists = file.Uplinks, data, true
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		config.Log.Warn("cannot use the list of uplinks that were active; starting a new one", "file", k.path, "err", err)
	}
	return k
}

// findings returns the states that hold in a report.
func (k *findingKeeper) findings(report counters.Report) (findings []counters.Finding) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.exists {
		// Removing the file is how an operator accepts a deliberate change.
		if _, err := os.Stat(k.path); errors.Is(err, fs.ErrNotExist) {
			k.config.Log.Info("the list of uplinks that were active was removed; starting a new one")
			k.judge.Memory, k.saved, k.exists = rules.Memory{}, nil, false
		}
	}
	k.judge.Observe(report)
	for _, f := range k.judge.Verdict(report, nil).Findings {
		findings = append(findings, counters.Finding{Device: f.Device, Port: f.Port, Rule: string(f.Rule), Severity: string(f.Severity), Reason: f.Reason})
	}
	k.save()
	return findings
}

func (k *findingKeeper) save() {
	if k.path == "" || len(k.judge.Memory.Uplinks) == 0 {
		return
	}
	data, _ := json.Marshal(uplinksFile{uplinksFormat, uplinksVersion, k.config.State.bootID, k.judge.Memory.Uplinks}) // has no value that can fail
	if bytes.Equal(data, k.saved) {
		return
	}
	err := os.MkdirAll(filepath.Dir(k.path), 0o700)
	if err == nil {
		err = atomicfile.Write(k.path, data, 0o600, atomicfile.Volatile)
	}
	if k.saved, k.exists = data, err == nil; err != nil {
		k.config.Log.Warn("cannot keep the list of uplinks that were active; a restart will forget them", "file", k.path, "err", err)
	}
}
