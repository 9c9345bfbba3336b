package feedtest

import (
	"context"
	"errors"

	"github.com/routefeed/routefeed/source"
)

// Gated returns a source that is down until gate is closed, and then runs from.
func Gated(from source.Source, gate <-chan struct{}) source.Source { return gated{from, gate} }

type gated struct {
	source.Source
	gate <-chan struct{}
}

func (g gated) Run(ctx context.Context, s *source.Stream) error {
	s.Send(source.Health(errors.New("the gate is shut")))
	select {
	case <-ctx.Done():
		return nil
	case <-g.gate:
	}
	s.Send(source.Health(nil))
	return g.Source.Run(ctx, s)
}
