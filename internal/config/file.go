package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxFileSize = 1 << 20

// fileAssignments reads a YAML file whose keys are the names of flags. A name such
// as log.level can be one key, or the key level nested under log.
func fileAssignments(path string) ([]assignment, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}

	w := fileWalk{path: path}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return w.assignments, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, root := range document.Content {
			if err := w.section("", root); err != nil {
				return nil, err
			}
		}
	}
}

// A fileWalk collects the assignments of a YAML file.
type fileWalk struct {
	path        string
	assignments []assignment
}

func (w *fileWalk) where(node *yaml.Node, key string) string {
	return strings.TrimSuffix(fmt.Sprintf("%s: line %d: %s", w.path, node.Line, key), ": ")
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

func (w *fileWalk) section(prefix string, node *yaml.Node) error {
	if node.Kind != yaml.MappingNode && !isNull(node) {
		return fmt.Errorf("%s: want lines of the form key: value", w.where(node, strings.TrimSuffix(prefix, ".")))
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, name := pair[0], prefix+pair[0].Value
		var err error
		switch s := findSetting(name); {
		case s != nil && s.flagOnly:
			err = fmt.Errorf("%s: can be given only as a flag", w.where(key, name))
		case s != nil:
			err = w.setting(s, key, pair[1])
		case slices.ContainsFunc(settings, func(s *setting) bool { return strings.HasPrefix(s.name, name+".") }):
			err = w.section(name+".", pair[1])
		default:
			err = fmt.Errorf("%s: unknown key; the keys are the names of flags", w.where(key, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *fileWalk) setting(s *setting, key, node *yaml.Node) error {
	if slices.ContainsFunc(w.assignments, func(earlier assignment) bool { return earlier.setting == s }) {
		return fmt.Errorf("%s: is given twice", w.where(key, s.name))
	}
	node = cmp.Or(node.Alias, node)
	items := []*yaml.Node{node}
	if s.list && isNull(node) {
		return nil // every item is commented out
	} else if s.list && node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	from := assignment{setting: s}
	for _, item := range items {
		if item = cmp.Or(item.Alias, item); item.Kind != yaml.ScalarNode || isNull(item) {
			return fmt.Errorf("%s: want %s", w.where(item, s.name), cmp.Or(s.placeholder, "true or false"))
		}
		from.values = append(from.values, value{item.Value, w.where(item, s.name)})
	}
	w.assignments = append(w.assignments, from)
	return nil
}
