// Table measures routefeed's lookups, changes, memory and cold load beside its
// peers. Every answer is checked, and a wrong one ends the run.
//
//	go run ./bench/table [-cpuprofile FILE] [-memprofile FILE] [-routes N,N] [PART...]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
)

var parts = []struct {
	name string
	run  func()
}{
	{"lookup", lookups},
	{"forms", forms},
	{"churn", churn},
	{"change", changes},
	{"slice", sliceChanges},
	{"heap", heap},
	{"load", coldLoad},
}

var (
	sizes      = []int{1_000, 10_000, 100_000}
	cpuProfile = flag.String("cpuprofile", "", "write a CPU profile of the whole run to this `file`")
	memProfile = flag.String("memprofile", "", "write a profile of the last pipeline of the part heap to this `file`")
)

func main() {
	log.SetFlags(0)
	flag.Func("routes", "the table sizes, separated by commas", func(list string) error {
		sizes = nil
		for text := range strings.SplitSeq(list, ",") {
			n, err := strconv.Atoi(text)
			if err != nil || n < 100 {
				return fmt.Errorf("%q is not a number of at least 100", text)
			}
			sizes = append(sizes, n)
		}
		return nil
	})
	flag.Parse()
	if *cpuProfile != "" {
		measure.Check(pprof.StartCPUProfile(measure.Must(os.Create(*cpuProfile))))
		defer pprof.StopCPUProfile()
	}
	fmt.Println(measure.Machine())
	for _, part := range parts {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), part.name) {
			part.run()
		}
	}
}
