package sink

import (
	"context"
	"log/slog"
)

// A Tender is a leader-only sink with work that goes on between its terms, such
// as guarding what it has written while no replica can lead.
type Tender interface {
	// Tend runs beside the sink's other methods, for as long as the feed does, in
	// a feed that has an [Elector].
	Tend(ctx context.Context, logger *slog.Logger)
}
