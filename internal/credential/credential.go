// Package credential reads passwords and keys from files and the environment.
//
// Its errors quote neither the value nor the name of its file or variable,
// which may be a value that was put in the wrong place.
package credential

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// FromFile returns a function that reads a file anew on each call.
func FromFile(path string) func() (string, error) {
	return func() (string, error) {
		data, err := os.ReadFile(path)
		if pathErr, ok := errors.AsType[*os.PathError](err); ok {
			return "", fmt.Errorf("its file cannot be read: %w", pathErr.Err)
		}
		return string(data), err
	}
}

// FromEnv returns a function that reads an environment variable.
func FromEnv(name string) func() (string, error) {
	return func() (string, error) {
		value, ok := os.LookupEnv(name)
		if !ok {
			return "", errors.New("its environment variable is not set")
		}
		return value, nil
	}
}

// Read calls get, decodes the value by its byte order mark, and drops the white
// space around it. An empty value is an error.
func Read(get func() (string, error)) (string, error) {
	value, err := get()
	if err != nil {
		return "", err
	}
	if value, _, err = transform.String(unicode.BOMOverride(transform.Nop), value); err != nil {
		return "", err
	}
	if value = strings.TrimSpace(value); value == "" {
		return "", errors.New("it is empty")
	}
	return value, nil
}
