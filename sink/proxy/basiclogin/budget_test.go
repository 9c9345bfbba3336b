package basiclogin

import (
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/source/policy"
)

func TestAFloodOfWrongPasswordsIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hash = 100 * time.Millisecond
		b, start := newBudget(1), time.Now()
		var hashed, turnedAway atomic.Int64
		var flood sync.WaitGroup
		for range 100 {
			flood.Go(func() {
				if _, err := b.run(t.Context(), netip.MustParseAddr("203.0.113.1"), func() bool {
					hashed.Add(1)
					time.Sleep(hash)
					return false
				}); err != nil {
					turnedAway.Add(1)
				}
			})
		}
		synctest.Wait()
		ok, err := b.run(t.Context(), netip.MustParseAddr("192.0.2.1"), func() bool { return true })
		require.NoError(t, err)
		assert.True(t, ok)
		assert.Equal(t, 2*hash, time.Since(start), "another client waits for one wrong password")

		flood.Wait()
		assert.EqualValues(t, 100-maxWaitingEach, turnedAway.Load())
		assert.Equal(t, 2*hash*time.Duration(hashed.Load()), time.Since(start), "the slot rests half the time")
		assert.Empty(t, b.clients)
	})
}

func TestReadingUsers(t *testing.T) {
	const sha = "{SHA}GpHWL3ymc5liWkNopqtdSjuqYHM="
	read := func(b policy.Basic, data map[string][]byte) []string {
		var log strings.Builder
		users, err := readUsers(b, data, slog.New(slog.NewTextHandler(&log, nil)))
		require.NoError(t, err)
		assert.NotContains(t, log.String(), "hunter2")
		for name, u := range users {
			assert.True(t, u.hash.MatchesPassword("pw"), name)
			assert.False(t, u.hash.MatchesPassword(""), name)
		}
		return slices.Sorted(maps.Keys(users))
	}
	file := "\ufeffann:" + sha + "\r\n\r\n# bob:" + sha + "\r\ncy:" + sha + ":a comment\nhunter2\nbare:hunter2\nempty:\n" +
		"slow:$2y$31$" + strings.Repeat("a", 53) + "\nslower:$6$rounds=999999999$salt$x"
	assert.Equal(t, []string{"ann", "cy"}, read(policy.Basic{}, map[string][]byte{"auth": []byte(file)}))
	assert.Equal(t, []string{"ann"}, read(policy.Basic{KeyPerUser: true}, map[string][]byte{"ann": []byte(sha + "\n")}))
	assert.Equal(t, []string{"ann"}, read(policy.Basic{AnyKey: true}, map[string][]byte{"users": []byte("ann:" + sha)}))
	assert.Equal(t, []string{"ann"}, read(policy.Basic{AnyKey: true}, map[string][]byte{"username": []byte("ann"), "password": []byte("pw")}))
}
