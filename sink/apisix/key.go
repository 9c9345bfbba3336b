package apisix

import (
	"errors"
	"fmt"
	"strings"

	"github.com/routefeed/routefeed/internal/credential"
)

// A Key returns the Admin API's key. The sink calls it for each batch, so the
// key can be rotated. Its errors are logged, and so must not hold the key.
type Key func() (string, error)

// KeyFromFile reads the key from a file, such as a mounted Secret. White space
// around it does not count.
func KeyFromFile(path string) Key { return credential.FromFile(path) }

// KeyFromEnv reads the key from an environment variable.
func KeyFromEnv(name string) Key { return credential.FromEnv(name) }

func (k Key) read() (string, error) {
	key, err := credential.Read(k)
	switch {
	case err != nil:
	case strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }):
		err = errors.New("it is not one line of ASCII; save it by itself, as UTF-8")
	default:
		return key, nil
	}
	return "", fmt.Errorf("get the APISIX admin key: %w", err)
}
