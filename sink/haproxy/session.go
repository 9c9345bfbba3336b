package haproxy

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"strings"
	"time"
)

// patience bounds the wait for one answer, the first of a starting process too.
const patience = 2 * time.Minute

// A session is a connection to the runtime API. After its first error it does nothing.
type session struct {
	conn   net.Conn
	reader *bufio.Reader
	err    error
}

// tell holds a session with the process.
func (p *process) tell(ctx context.Context, talk func(*session)) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", p.socket)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	s := &session{conn: conn, reader: bufio.NewReader(conn)}
	s.do("prompt", "")
	talk(s)
	return s.err
}

// ask returns the answer to a command.
func (s *session) ask(command string) (answer string) {
	if s.err == nil {
		s.err = s.conn.SetDeadline(time.Now().Add(patience))
	}
	if s.err == nil {
		_, s.err = s.conn.Write([]byte(command + "\n"))
	}
	const prompt = "\n> "
	for s.err == nil && !strings.HasSuffix(answer, prompt) {
		var piece string
		piece, s.err = s.reader.ReadString(' ')
		answer += piece
	}
	return strings.TrimSpace(strings.TrimSuffix(answer, prompt))
}

// do fails the session unless the answer ends as expected, or is empty as expected.
func (s *session) do(command, expected string) {
	if answer := s.ask(command); s.err == nil && (!strings.HasSuffix(answer, expected) || expected == "" && answer != "") {
		s.err = fmt.Errorf("%.200s: %.200s", command, answer)
	}
}
