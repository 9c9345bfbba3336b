// Package measure holds what all benchmarks share: timing that copes with a
// noisy machine, and tables in Markdown.
package measure

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/sys/unix"
)

// Machine describes the hardware and the toolchain.
func Machine() string {
	model := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if m := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); m != nil {
		model = string(m[1])
	}
	return fmt.Sprintf("%s, %d cores, %s, %s", model, runtime.NumCPU(), runtime.GOOS, runtime.Version())
}

// Median returns the middle one of values, which it reorders.
func Median[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[len(values)/2]
}

// Time returns how long f takes.
func Time(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// CPUTime returns the processor time that the process spends while f runs, in
// all its threads. Unlike Time, it leaves out what other processes take.
func CPUTime(f func()) time.Duration {
	var start, end unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &start) // a known clock cannot fail
	f()
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &end)
	return time.Duration(end.Nano() - start.Nano())
}

// InTurns calls the functions one after the other, rounds times over, so that
// the machine's moods hit all alike. It returns the median result of each.
func InTurns[T cmp.Ordered](rounds int, functions ...func() T) []T {
	samples := make([][]T, len(functions))
	for range rounds {
		for i, f := range functions {
			samples[i] = append(samples[i], f())
		}
	}
	medians := make([]T, len(functions))
	for i := range samples {
		medians[i] = Median(samples[i])
	}
	return medians
}

// Heap returns the bytes that are reachable now.
func Heap() int64 {
	runtime.GC()
	runtime.GC() // the first only empties pools into their victim caches
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// A Table collects rows, and prints them as Markdown.
type Table struct {
	title string
	rows  [][]string
}

// NewTable returns a table with these column names.
func NewTable(title string, columns ...string) *Table {
	return &Table{title, [][]string{columns, slices.Repeat([]string{"---"}, len(columns))}}
}

// Row adds a row. Durations and floats are rounded to three digits.
func (t *Table) Row(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		switch v := cell.(type) {
		case time.Duration:
			row[i] = duration(v)
		case float64:
			row[i] = number(v)
		default:
			row[i] = fmt.Sprint(v)
		}
	}
	t.rows = append(t.rows, row)
}

// Print writes the table to standard output.
func (t *Table) Print() {
	fmt.Printf("\n### %s\n\n", t.title)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	for _, row := range t.rows {
		_, _ = fmt.Fprintf(w, "| %s\t|\n", strings.Join(row, "\t| "))
	}
	_ = w.Flush()
}

// Ratio returns a divided by b, as in "3.25×".
func Ratio[T ~int64 | ~float64](a, b T) string { return number(float64(a)/float64(b)) + "×" }

func number(v float64) string {
	switch {
	case v >= 100:
		return fmt.Sprintf("%.0f", v)
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

func duration(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{time.Second, " s"}, {time.Millisecond, " ms"}, {time.Microsecond, " µs"}} {
		if d >= unit.size {
			return number(float64(d)/float64(unit.size)) + unit.name
		}
	}
	return fmt.Sprintf("%d ns", d)
}

// Check ends a benchmark that has failed, by a panic, so that it stops its servers.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Must is [Check] for a call that also returns a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}
