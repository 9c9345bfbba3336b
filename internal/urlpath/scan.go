package urlpath

import "github.com/routefeed/routefeed/internal/word"

// Scan reports what [IsPlain] does, and finds the slashes in the same pass: bit
// i is set if path[i] is one. They are right for any normal path.
//
// Every lookup starts here, so it takes eight bytes at a time.
func Scan(path string) (slashes uint64, plain bool) {
	if len(path) < 8 {
		for i := range len(path) {
			if path[i] == '/' {
				slashes |= 1 << i
			}
		}
		return slashes, IsPlain(path)
	}
	var unusual uint64
	last := len(path) - 8
	// Words overlap by a byte, so that a slash and its dot are together in one.
	for i := 0; ; i = min(i+7, last) {
		w := word.Load(path[i:])
		slash := word.Within(w, '/', '/')
		usual := word.Within(w, '-', '9') | word.Within(w|word.CaseBits, 'a', 'z') | word.Within(w, '_', '_')
		unusual |= w | ^usual | slash<<8&word.Within(w, '.', '.')
		slashes |= word.Gather(slash) << uint(i)
		if i == last {
			return slashes, unusual&word.HighBits == 0 && slashes&1 != 0 || IsPlain(path)
		}
	}
}
