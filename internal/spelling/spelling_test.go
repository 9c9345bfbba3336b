package spelling_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/internal/spelling"
)

func TestSuggest(t *testing.T) {
	known := []string{"hostnames", "hostname", "path", "pathType", "port"}
	for word, want := range map[string]string{"hostnam": "hostname", "path_type": "pathType", "PORT": "port", "prot": "port", "rules": "", "": ""} {
		assert.Equal(t, want, spelling.Suggest(word, known), word)
	}
}
