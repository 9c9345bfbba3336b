package valkeystore

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
)

// Config has the options that a publisher and its readers share.
type Config struct {
	Feed  string
	TLS   *tls.Config
	Login func() (user, password string, err error)
	Items []source.Item
}

// A Store is one feed on one server.
type Store struct {
	Types Types

	config     Config
	address    string
	database   int
	state, log string // the keys
}

// New checks a URL and a config. No error quotes the URL, which may hold a
// password by mistake.
func New(rawURL string, c Config) (*Store, error) {
	c.Feed = cmp.Or(c.Feed, "default")
	s := &Store{config: c, state: "routefeed:{" + c.Feed + "}:state", log: "routefeed:{" + c.Feed + "}:log"}
	var errs *multierror.Error
	if err := s.setURL(rawURL); err != nil {
		errs = multierror.Append(errs, fmt.Errorf("url: %w", err))
	}
	if validate.Label(c.Feed) != nil {
		errs = multierror.Append(errs, fmt.Errorf("feed: %q is no name; use up to 63 lower-case letters, digits and hyphens", c.Feed))
	}
	var err error
	s.Types, err = newTypes(c.Items...)
	return s, multierror.Append(errs, err).ErrorOrNil()
}

func (s *Store) setURL(rawURL string) error {
	errForm := errors.New("use valkey://HOST[:PORT][/DATABASE], or valkeys:// for TLS")
	if strings.Contains(rawURL, "@") {
		return errors.New("it must not hold a user or a password, which have settings of their own")
	}
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" {
		return errForm
	}
	port := cmp.Or(u.Port(), "6379")
	_, portErr := strconv.ParseUint(port, 10, 16)
	database, databaseErr := strconv.ParseUint(cmp.Or(strings.TrimPrefix(u.Path, "/"), "0"), 10, 31)
	if portErr != nil || databaseErr != nil {
		return errForm
	}
	s.address, s.database = net.JoinHostPort(u.Hostname(), port), int(database)
	switch u.Scheme {
	case "valkeys", "rediss":
		s.config.TLS = cmp.Or(s.config.TLS, &tls.Config{})
	case "valkey", "redis":
		if s.config.TLS != nil {
			return errors.New("there are settings for TLS, so it must start with valkeys://")
		}
	default:
		return errForm
	}
	return nil
}

// Wrap says in err which feed and server it is about. Wrap(nil) is nil.
func (s *Store) Wrap(err error) error {
	if err == nil {
		return nil
	}
	if reply, ok := errors.AsType[redis.Error](err); ok {
		switch code(reply) {
		case "WRONGTYPE":
			err = fmt.Errorf("%s or %s is a key that routefeed has not written; delete it, or name another feed", s.state, s.log)
		case "MOVED", "CLUSTERDOWN":
			err = fmt.Errorf("%w; a server in cluster mode is not supported", err)
		case "NOAUTH":
			err = errors.New("the server asks for a password")
		}
	}
	return fmt.Errorf("%s: %w", s, err)
}

// String names the feed and its server.
func (s *Store) String() string { return fmt.Sprintf("feed %q at %s", s.config.Feed, s.address) }

func code(reply redis.Error) string {
	word, _, _ := strings.Cut(string(reply), " ")
	return word
}

const (
	// answerTimeout bounds small requests, and so how long a server that hangs
	// goes unnoticed.
	answerTimeout = 5 * time.Second
	// bulkTimeout bounds those that can carry the whole state.
	bulkTimeout = time.Minute
)

// A Conn is a connection to a store. It is not safe for concurrent use, and is
// of no use after an error. The end of a method's context closes it.
type Conn struct {
	store *Store
	conn  redis.Conn
}

// Dial connects and logs in.
func (s *Store) Dial(ctx context.Context) (*Conn, error) {
	var dialer interface {
		DialContext(ctx context.Context, network, address string) (net.Conn, error)
	} = &net.Dialer{}
	if s.config.TLS != nil {
		dialer = &tls.Dialer{Config: s.config.TLS}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*answerTimeout)
	defer cancel()
	socket, err := dialer.DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, err
	}
	c := &Conn{s, redis.NewConn(socket, answerTimeout, bulkTimeout)}
	if err = c.login(ctx); err == nil && s.database != 0 {
		_, err = c.do(ctx, answerTimeout, command{"SELECT", s.database})
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) login(ctx context.Context) error {
	if c.store.config.Login == nil {
		return nil
	}
	user, password, err := c.store.config.Login()
	if err != nil {
		return err
	}
	auth := command{"AUTH", user, password}
	if user == "" {
		auth = command{"AUTH", password}
	}
	_, err = c.do(ctx, answerTimeout, auth)
	if reply, ok := errors.AsType[redis.Error](err); ok {
		// The rest of the answer may repeat the command.
		return fmt.Errorf("the server refuses the user or the password (%s)", code(reply))
	}
	return err
}

// Close closes the connection, which may be nil.
func (c *Conn) Close() {
	if c != nil {
		c.conn.Close()
	}
}

// A command is a name and its arguments.
type command []any

// do sends commands in one round trip, and returns their replies.
func (c *Conn) do(ctx context.Context, timeout time.Duration, commands ...command) ([]any, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, c.Close)()
	for _, cmd := range commands {
		if err := c.conn.Send(cmd[0].(string), cmd[1:]...); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
	replies, err := redis.Values(redis.DoWithTimeout(c.conn, timeout, ""))
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return replies, firstError(replies)
}

// errAborted says that a watched key has changed.
var errAborted = errors.New("another publisher has written in between, or the state was removed")

// transact runs commands as one step, and returns their replies.
func (c *Conn) transact(ctx context.Context, commands ...command) ([]any, error) {
	replies, err := c.do(ctx, bulkTimeout, append(append([]command{{"MULTI"}}, commands...), command{"EXEC"})...)
	if err != nil {
		return nil, err
	}
	replies, ok := replies[len(replies)-1].([]any)
	if !ok || len(replies) != len(commands) {
		return nil, errAborted
	}
	return replies, firstError(replies)
}

func firstError(replies []any) error {
	for _, reply := range replies {
		if err, ok := reply.(redis.Error); ok {
			return err
		}
	}
	return nil
}
