package term

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

const (
	clearLine = "\r\x1b[K"
	// Work that ends within progressDelay shows no progress line at all.
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
)

// A Writer is an output stream that knows whether it is a terminal. It is safe
// for concurrent use.
type Writer struct {
	out io.Writer
	// columns is nil unless out is a terminal that can rewrite a line.
	columns func() int
	color   bool

	mu       sync.Mutex
	progress bool // the cursor is on a progress line

	err atomic.Pointer[error]
}

// New returns a writer to out. It uses colour if out is a terminal, unless
// NO_COLOR is set or TERM is "dumb".
func New(out io.Writer) *Writer {
	w := &Writer{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		w.color = os.Getenv("NO_COLOR") == ""
		w.columns = func() int {
			if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return w
}

// Color reports whether styles are shown.
func (w *Writer) Color() bool { return w.color }

// Write passes p on unchanged, in place of any progress line. It is for what is
// safe already, such as JSON that has been through [SafeJSON].
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clearProgress()
	n, err := w.out.Write(p)
	if err != nil {
		w.err.CompareAndSwap(nil, new(err))
	}
	return n, err
}

// Err returns the first error of any write, so that callers need not check each. It
// does not wait for a write that is stuck.
func (w *Writer) Err() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Line writes the parts, joined as by [Style.Of], and a newline.
func (w *Writer) Line(parts ...any) {
	_, _ = io.WriteString(w, Plain.Of(parts...).render(w.color)+"\n") // kept for Err
}

// Progress shows what status returns on a line that it keeps rewriting, until
// stop is called. It shows nothing for short work, or off a terminal.
func (w *Writer) Progress(status func() string) (stop func()) {
	if w.columns == nil {
		return func() {}
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		for frame, wait := 0, progressDelay; ; frame, wait = frame+1, progressInterval {
			select {
			case <-done:
				return
			case <-time.After(wait):
				w.drawProgress(string(spinner[frame%len(spinner)]) + " " + Safe(status()))
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.clearProgress()
	})
}

func (w *Writer) drawProgress(line string) {
	// A line that wraps could not be cleared again.
	room := w.columns() - 1
	for i, r := range line {
		if room -= runeWidth(r); room < 0 {
			line = line[:i]
			break
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.progress = true
	_, _ = fmt.Fprint(w.out, clearLine, Faint.Of(line).render(w.color))
}

func (w *Writer) clearProgress() {
	if w.progress {
		w.progress = false
		_, _ = io.WriteString(w.out, clearLine)
	}
}
