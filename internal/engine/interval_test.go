package engine_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
)

func TestChangesGatherDuringTheInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, from := newProbe(sink.Needs{Interval: time.Minute}), feedtest.NewSource()
		feedtest.Run(t, noServices, routefeed.From(from), routefeed.To(p))
		for i := range 5 {
			from.Send(putIngress("a", fmt.Sprint("v", i), "a.test"))
			time.Sleep(time.Second)
		}
		assert.Len(t, p.seen(), 1)
		time.Sleep(2 * time.Minute)
		assert.Len(t, p.seen(), 2)
		assert.Equal(t, "a.test=v4", p.routes())

		from.Send(putIngress("a", "last", "a.test"))
		synctest.Wait()
		assert.Equal(t, "a.test=last", p.routes(), "after a quiet spell nothing waits")
	})
}
