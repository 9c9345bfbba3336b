package valkeystore

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
)

// A Glance is the head at one moment of the server's clock.
type Glance struct {
	// Head is nil if nothing is published.
	Head *Head
	Now  time.Time
	// Fields counts all fields of the state.
	Fields int
}

// Glance reads the head.
func (c *Conn) Glance(ctx context.Context) (Glance, error) { return c.glance(ctx) }

func (c *Conn) glance(ctx context.Context, before ...command) (g Glance, _ error) {
	state := c.store.state
	replies, err := c.do(ctx, answerTimeout, append(before, command{"HGET", state, headField}, command{"HLEN", state}, command{"TIME"})...)
	if err != nil {
		return g, err
	}
	var head []byte
	var clock []int64
	if _, err := redis.Scan(replies[len(before):], &head, &g.Fields, &clock); err != nil || len(clock) != 2 {
		return g, cmp.Or(err, errors.New("the server does not tell the time"))
	}
	g.Now = time.Unix(clock[0], clock[1]*int64(time.Microsecond))
	g.Head, err = parseHead(head)
	return g, err
}

// Contents are the state, or one entry of the log.
type Contents struct {
	// Head is nil if nothing is published.
	Head *Head
	// Records are by field. In an entry, an empty one is a deletion.
	Records map[string][]byte
	// Patches stand in an entry for some of its records; see [Patch].
	Patches map[string][]byte
	// Position is where in the log the later commits start.
	Position string
}

func parseContents(reply any) (c Contents, _ error) {
	pairs, err := redis.ByteSlices(reply, nil)
	if err != nil {
		return c, err
	}
	var head []byte
	c.Records = make(map[string][]byte, len(pairs)/2)
	c.Patches = map[string][]byte{}
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		if field := string(pairs[0]); field == headField {
			head = pairs[1]
		} else if strings.HasPrefix(field, objectPrefix) {
			c.Records[field] = pairs[1]
		} else if field, ok := strings.CutPrefix(field, patchPrefix); ok {
			c.Patches[field] = pairs[1]
		}
	}
	c.Head, err = parseHead(head)
	return c, err
}

// A logEntry is an element of a stream, as the server sends it.
type logEntry struct {
	id     string
	fields any
}

func parseEntries(reply any) ([]logEntry, error) {
	list, err := redis.Values(reply, nil)
	entries := make([]logEntry, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		err = scanPair(list[i], &entries[i].id, &entries[i].fields)
	}
	return entries, err
}

func scanPair(reply any, name *string, value *any) error {
	pair, err := redis.Values(reply, nil)
	if err == nil {
		_, err = redis.Scan(pair, name, value)
	}
	return err
}

// Load reads the state, and the position in the log that goes with it. It takes
// no transaction, in which a full Redis 7.0 refuses even reads.
func (c *Conn) Load(ctx context.Context) (Contents, error) {
	replies, err := c.do(ctx, bulkTimeout, command{"XREVRANGE", c.store.log, "+", "-", "COUNT", 1}, command{"HGETALL", c.store.state})
	if err != nil {
		return Contents{}, err
	}
	state, err := parseContents(replies[1])
	if err != nil {
		return Contents{}, err
	}
	last, err := parseEntries(replies[0])
	if err != nil {
		return Contents{}, err
	}
	if state.Position = "0"; len(last) > 0 {
		state.Position = last[0].id
	}
	// Commits may have come between the two commands.
	later, err := c.Follow(ctx, state.Position, 0)
	for _, commit := range later {
		if commit.Head.ID() == state.Head.ID() {
			state.Position = commit.Position
		}
	}
	return state, err
}

// Follow returns the entries of the log after a position. If there are none, it
// waits that long for one. The log is trimmed and can be lost, so the caller
// must check [Head.Follows].
func (c *Conn) Follow(ctx context.Context, position string, wait time.Duration) ([]Contents, error) {
	read := command{"XREAD", "STREAMS", c.store.log, position}
	if wait >= time.Millisecond {
		read = append(command{"XREAD", "BLOCK", wait.Milliseconds()}, read[1:]...)
	}
	replies, err := c.do(ctx, wait+answerTimeout, read)
	if err != nil {
		return nil, err
	}
	streams, _ := replies[0].([]any)
	if len(streams) == 0 {
		return nil, nil
	}
	var list any
	if err := scanPair(streams[0], new(string), &list); err != nil {
		return nil, err
	}
	entries, err := parseEntries(list)
	commits := make([]Contents, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		commits[i], err = parseContents(entries[i].fields)
		commits[i].Position = entries[i].id
	}
	return commits, err
}
