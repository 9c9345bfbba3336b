package main

import (
	"context"
	"fmt"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
)

// A floor is what the server and the client alone take to spread a record.
type floor struct {
	writer  redis.Conn
	readers []redis.Conn
	record  []byte
	sent    int
}

func newFloor(ctx context.Context, address string, record []byte) *floor {
	dial := func() redis.Conn {
		return measure.Must(redis.DialContext(ctx, "tcp", address, redis.DialReadTimeout(patience)))
	}
	f := &floor{writer: dial(), record: record}
	for range *readers {
		f.readers = append(f.readers, dial())
	}
	return f
}

func (f *floor) ping() time.Duration {
	return measure.Time(func() { measure.Must(f.writer.Do("PING")) })
}

func (f *floor) fanOut() []time.Duration {
	last, next := fmt.Sprint("0-", f.sent), fmt.Sprint("0-", f.sent+1)
	f.sent++
	return race(func() { measure.Must(f.writer.Do("XADD", "floor", "MAXLEN", 1, next, "record", f.record)) }, func(reader int) error {
		_, err := redis.Values(f.readers[reader].Do("XREAD", "BLOCK", 0, "STREAMS", "floor", last))
		return err
	})
}
