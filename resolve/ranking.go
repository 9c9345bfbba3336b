package resolve

// A Ranking is an [Index] that knows the first value under each key. Objects
// that yield to the oldest of many read that, and so do not wake each other.
type Ranking[T any] struct{ *Index[T] }

// NewRanking is [NewIndex] with an order, in which no two objects' values are equal.
func NewRanking[T any](in *Input[T], keys func(T) []string, compare func(a, b T) int) Ranking[T] {
	x := NewIndex(in, keys)
	x.s.Compare = func(a, b any) int { return compare(a.(T), b.(T)) }
	return Ranking[T]{x}
}

// First returns the least value under key, if there is any. It runs the
// resolvers again only when that answer may have changed.
func (x Ranking[T]) First(o *Object, key string) (T, bool) {
	value, ok := o.reader().First(&x.s, key)
	typed, _ := value.(T)
	return typed, ok
}
