package monitor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"time"
)

// The state file is JSON Lines: a header, then one entry for each device.
const (
	stateFormat  = "rdmastatd-state"
	stateVersion = 1
)

type stateHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	BootID  string `json:"boot_id"`
	// Checksum is the CRC-32 of all that follows the header's line.
	Checksum uint32 `json:"crc32"`
}

type stateEntry struct {
	Registration uint64          `json:"registration,string"`
	Address      string          `json:"address"`
	Ledger       json.RawMessage `json:"ledger"`

	// own says that this daemon made the entry, and did not just find it.
	own      bool
	unlisted time.Time
}

func encodeState(entries map[uint64]*stateEntry, bootID string) []byte {
	parts := [][]byte{nil, []byte("\n")}
	var checksum uint32
	for _, registration := range slices.Sorted(maps.Keys(entries)) {
		// Joined by hand, because json.Marshal would parse each Ledger again. An
		// address is printable, and for such text %q is JSON.
		e := entries[registration]
		line := [][]byte{fmt.Appendf(nil, `{"registration":"%d","address":%q,"ledger":`, registration, e.Address), e.Ledger, []byte("}\n")}
		for _, part := range line {
			parts, checksum = append(parts, part), crc32.Update(checksum, crc32.IEEETable, part)
		}
	}
	parts[0], _ = json.Marshal(stateHeader{stateFormat, stateVersion, bootID, checksum}) // has no value that can fail
	return slices.Concat(parts...)
}

// decodeState returns a file's entries, or none if they are of another boot.
func decodeState(data []byte, bootID string) (map[uint64]*stateEntry, error) {
	first, body, _ := bytes.Cut(data, []byte("\n"))
	var header stateHeader
	switch err := json.Unmarshal(first, &header); {
	case err != nil || header.Format != stateFormat:
		return nil, errors.New("it is damaged or not a state file")
	case header.Version != stateVersion:
		return nil, fmt.Errorf("it has format version %d, and this release reads version %d", header.Version, stateVersion)
	case header.Checksum != crc32.ChecksumIEEE(body):
		return nil, errors.New("it is damaged: the checksum does not match")
	}
	entries := map[uint64]*stateEntry{}
	if header.BootID != bootID || bootID == "" {
		return entries, nil
	}
	for line := range bytes.Lines(body) {
		var e stateEntry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("it is damaged: %w", err)
		}
		entries[e.Registration] = &e
	}
	return entries, nil
}
