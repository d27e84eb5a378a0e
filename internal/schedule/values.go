package schedule

import (
	"encoding/json"
	"os"
)

const valuesSuffix = ".values"

// StoreValues leaves a call's result for later processes of this boot, under an id
// that is part of a file's name. A failure costs them only a further call.
func (j *Journal) StoreValues(id string, values []uint64) {
	if j.prefix != "" {
		data, _ := json.Marshal(values) // has no value that can fail
		// A file that is cut short, or that two processes have mixed up, is not JSON.
		_ = os.WriteFile(j.prefix+id+valuesSuffix, data, 0o600)
	}
}

// LoadValues returns what was last stored under an id, or nil.
func (j *Journal) LoadValues(id string) (values []uint64) {
	if j.prefix == "" {
		return nil
	}
	if data, err := os.ReadFile(j.prefix + id + valuesSuffix); err != nil || json.Unmarshal(data, &values) != nil {
		return nil
	}
	return values
}
