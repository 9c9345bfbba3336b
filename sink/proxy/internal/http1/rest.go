package http1

import (
	"time"

	"github.com/routefeed/routefeed/sink/proxy/internal/link"
)

// A request that cannot be sent twice fails if it crosses the server's close. Few
// servers announce their idle timeout, so such a request takes a connection only
// after a rest that another has been seen to outlast.

// briefRest is shorter than any idle timeout, and long enough for the FIN of a
// server that closes after each answer.
const briefRest = 20 * time.Millisecond

// A server has the unused connections to one address.
type server struct {
	idle []*conn // the latest last
	// outlasted is the longest rest after which a connection was still open.
	outlasted time.Duration
}

// isSafe reports whether the server will not close k about now. The connections
// that it rules out stay, to tell how long the server keeps them.
func (c *Client) isSafe(s *server, k *conn, now time.Duration) bool {
	rest := now - k.idleSince
	needed := rest + rest/4 + briefRest // a server's timers may be late
	if announced := k.idleLimit < link.MaxIdleTime; announced || rest < briefRest || needed <= s.outlasted {
		return true
	}
	for len(s.idle) > 0 {
		oldest := s.idle[0]
		if oldest.isOpen() {
			s.outlasted = max(s.outlasted, now-oldest.idleSince)
			break
		}
		c.drop(oldest)
	}
	return needed <= s.outlasted
}
