package valkeystore

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
)

// Begin reads the head, and makes the next [Conn.Commit] fail if the state has
// changed by then, however late that commit arrives.
func (c *Conn) Begin(ctx context.Context) (Glance, error) {
	return c.glance(ctx, command{"WATCH", c.store.state})
}

// Records reads the records of the state, between Begin and Commit.
func (c *Conn) Records(ctx context.Context) (map[string][]byte, error) {
	replies, err := c.do(ctx, bulkTimeout, command{"HGETALL", c.store.state})
	if err != nil {
		return nil, err
	}
	state, err := parseContents(replies[0])
	return state.Records, err
}

// fieldsPerCommand keeps each command far below a server's limit on arguments.
const fieldsPerCommand = 1000

// Commit writes a head and the records that have changed, as one step. An empty
// record is a deletion. The log gets a record's patch if it has one, and is
// trimmed to keep entries, the new one included.
func (c *Conn) Commit(ctx context.Context, head *Head, records, patches map[string][]byte, keep int) error {
	encoded, err := json.Marshal(head)
	if err != nil {
		return err
	}
	state := c.store.state
	entry := command{"XADD", c.store.log, "MAXLEN", keep, "*", headField, encoded}
	var commands []command
	for fields := range slices.Chunk(slices.Sorted(maps.Keys(records)), fieldsPerCommand) {
		put, remove := command{"HSET", state}, command{"HDEL", state}
		for _, field := range fields {
			record := records[field]
			if len(record) > 0 {
				put = append(put, field, record)
			} else {
				remove = append(remove, field)
			}
			if patch := patches[field]; patch != nil && head.Patches != "" {
				entry = append(entry, patchPrefix+field, patch)
			} else if head.Before() != "" {
				entry = append(entry, field, record)
			}
		}
		commands = append(commands, slices.DeleteFunc([]command{put, remove}, func(cmd command) bool { return len(cmd) == 2 })...)
	}
	_, err = c.transact(ctx, append(commands, command{"HSET", state, headField, encoded}, entry)...)
	return err
}
