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

// Read calls get, and drops what editors add: a byte order mark, and white
// space around the value. An empty value is an error.
func Read(get func() (string, error)) (string, error) {
	value, err := get()
	if err != nil {
		return "", err
	}
	if value = strings.TrimSpace(strings.TrimPrefix(value, "\ufeff")); value == "" {
		return "", errors.New("it is empty")
	}
	return value, nil
}
