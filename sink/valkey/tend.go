package valkey

import (
	"context"
	"log/slog"

	"github.com/routefeed/routefeed/internal/pause"
)

// Tend implements [sink.Tender]. While an API server is away nobody can lead, so
// the last leader writes its last state again if the server loses the feed.
func (s *Sink) Tend(ctx context.Context, logger *slog.Logger) {
	for pause.Sleep(ctx, s.heartbeat) {
		s.mu.Lock()
		if s.contents == nil && s.last != nil {
			succeeded, err := s.publisher.restore(ctx, s.last, logger)
			if succeeded {
				s.last = nil
			} else if err != nil {
				logger.Debug("cannot look after the feed while nobody leads", "error", err)
			}
		}
		s.mu.Unlock()
	}
}
