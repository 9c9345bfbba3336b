package admin

import (
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

type namedConn struct {
	net.Conn
	name   string
	closed *[]string
}

func (c namedConn) Close() error {
	*c.closed = append(*c.closed, c.name)
	return nil
}

func TestANewcomerTakesThePlaceOfWhoeverHasWaitedLongest(t *testing.T) {
	var closed []string
	c := &crowd{limit: 3}
	arrive := func(name string, later ...http.ConnState) {
		for _, state := range append([]http.ConnState{http.StateNew}, later...) {
			c.changed(namedConn{name: name, closed: &closed}, state)
		}
	}
	arrive("stream", http.StateActive)
	arrive("gone", http.StateClosed)
	arrive("silent")
	arrive("idle", http.StateActive, http.StateIdle)
	assert.Empty(t, closed)
	for _, name := range []string{"one", "two", "three"} {
		arrive(name, http.StateActive)
	}
	assert.Equal(t, []string{"silent", "idle", "stream"}, closed)
}
