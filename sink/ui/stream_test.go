package ui_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStreamsAreListedFoundAndExplained(t *testing.T) {
	page := show(t, []string{"testdata/streams.yaml"})
	assert.Contains(t, body(t, page, "routes?q=udp://dns.example.com:53"), `"stream":"UDP on port 53"`)
	assert.NotContains(t, body(t, page, "routes?q=tcp://dns.example.com:53"), `"stream"`)
	answer := body(t, page, "explain?url=udp://dns.example.com:53")
	assert.Contains(t, answer, `"target":"dns:53"`)
	assert.Contains(t, answer, `"address":"10.0.0.1:5353"`)
	assert.Contains(t, body(t, page, "explain?url=tls://dns.example.com"), "No TLS route is for dns.example.com.")
}
