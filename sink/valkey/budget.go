package valkey

// A reader that falls further behind than these loads the state.
const (
	maxLogEntries = 4096
	maxLogBytes   = 8 << 20
)

// A logBudget bounds the log in bytes too, which the server cannot.
type logBudget struct {
	sizes []int // of the entries, the oldest first
	total int
}

// add counts a new entry, and returns how many of the latest to keep. If its
// records do not fit, the entry must go without them.
func (b *logBudget) add(size int) (keep int, fits bool) {
	if fits = size <= maxLogBytes; !fits {
		size = 0
	}
	b.sizes, b.total = append(b.sizes, size), b.total+size
	for len(b.sizes) > maxLogEntries || b.total > maxLogBytes {
		b.sizes, b.total = b.sizes[1:], b.total-b.sizes[0]
	}
	return len(b.sizes), fits
}
