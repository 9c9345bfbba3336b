package command

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/lmittmann/tint"

	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/source"
)

func newLogger(w *term.Writer, level slog.Leveler) *slog.Logger {
	timeFormat := time.RFC3339
	if w.Color() {
		timeFormat = time.TimeOnly
	}
	return slog.New(tint.NewTextHandler(w, &tint.Options{
		Level: level, NoColor: !w.Color(), TimeFormat: timeFormat, ReplaceAttr: safeAttr,
	}))
}

// safeAttr is needed because tint passes escape sequences on.
func safeAttr(_ []string, attr slog.Attr) slog.Attr {
	attr.Key = term.Safe(attr.Key)
	switch value := attr.Value.Any().(type) {
	case slog.Level:
	case string:
		attr.Value = slog.StringValue(term.Safe(value))
	default:
		if attr.Value.Kind() == slog.KindAny {
			attr.Value = slog.StringValue(term.Safe(fmt.Sprintf("%+v", value)))
		}
	}
	return attr
}

// feedLogger is for a feed that answers a question. It hands findings to a
// function, and without -v it keeps quiet about what goes well.
func (a *app) feedLogger(found func(source.Finding)) *slog.Logger {
	level := slog.LevelWarn
	if a.verbose {
		level = slog.LevelDebug
	}
	return slog.New(findingHandler{newLogger(a.stderr, level).Handler(), found})
}

type findingHandler struct {
	slog.Handler
	found func(source.Finding)
}

func (h findingHandler) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if finding, ok := attr.Value.Any().(source.Finding); ok {
			h.found(finding)
			return nil
		}
	}
	return h.Handler.Handle(ctx, record)
}

func (h findingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return findingHandler{h.Handler.WithAttrs(attrs), h.found}
}

func (h findingHandler) WithGroup(name string) slog.Handler {
	return findingHandler{h.Handler.WithGroup(name), h.found}
}
