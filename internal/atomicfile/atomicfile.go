// Package atomicfile replaces a file so that a reader sees all of the old
// contents or all of the new.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Durability says whether the file must still be whole after a crash of the host. It
// may then have either its old contents or the new.
type Durability bool

// The durabilities.
const (
	Volatile Durability = false
	Synced   Durability = true
)

// TempPattern is the glob of the files that a killed Write leaves beside path.
func TempPattern(path string) string { return path + ".*.tmp" }

// Write replaces path with data.
func Write(path string, data []byte, perm fs.FileMode, durability Durability) error {
	f, err := os.CreateTemp(filepath.Dir(path), TempPattern(filepath.Base(path)))
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err == nil {
		err = f.Chmod(perm)
	}
	if err == nil && durability == Synced {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
