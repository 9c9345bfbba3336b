package apisix

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// A Key returns the Admin API's key. The sink calls it for each batch, so the
// key can be rotated. Its errors are logged, and so must not hold the key.
type Key func() (string, error)

// KeyFromFile reads the key from a file, such as a mounted Secret. White space
// around it does not count.
func KeyFromFile(path string) Key {
	return func() (string, error) {
		data, err := os.ReadFile(path)
		if pathErr, ok := errors.AsType[*os.PathError](err); ok {
			// The path may be a key that was put in the wrong place.
			return "", fmt.Errorf("its file cannot be read: %w", pathErr.Err)
		}
		return string(data), err
	}
}

// KeyFromEnv reads the key from an environment variable.
func KeyFromEnv(name string) Key {
	return func() (string, error) {
		key, ok := os.LookupEnv(name)
		if !ok {
			return "", errors.New("its environment variable is not set")
		}
		return key, nil
	}
}

func (k Key) read() (string, error) {
	key, err := k()
	key = strings.TrimSpace(strings.TrimPrefix(key, "\ufeff"))
	switch {
	case err != nil:
	case key == "":
		err = errors.New("it is empty")
	case strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }):
		err = errors.New("it is not one line of ASCII; save it by itself, as UTF-8")
	default:
		return key, nil
	}
	return "", fmt.Errorf("get the APISIX admin key: %w", err)
}
