package main

import (
	"bufio"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/manifest"
)

func coldLoad() {
	dir := measure.Must(os.MkdirTemp("", "routefeed-bench"))
	defer func() { measure.Check(os.RemoveAll(dir)) }()
	file, n := filepath.Join(dir, "routes.yaml"), sizes[len(sizes)-1]
	table := measure.NewTable("Cold load from one YAML file", "Routes", "Workload", "Decoding alone, one core", "routefeed", "÷ decoding", "routefeed, one core", "÷ decoding")
	for _, w := range []*workload{wide(n), deep(n)} {
		w.writeManifest(file)
		times := measure.InTurns(3,
			onOneCore(func() time.Duration { return w.decode(file) }),
			func() time.Duration { return w.load(file) },
			onOneCore(func() time.Duration { return w.load(file) }))
		table.Row(n, w.name, times[0], times[1], measure.Ratio(times[1], times[0]), times[2], measure.Ratio(times[2], times[0]))
	}
	table.Print()
}

func onOneCore(f func() time.Duration) func() time.Duration {
	return func() time.Duration {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		return f()
	}
}

// writeManifest writes the Ingresses, and their class and Services are assumed.
func (w *workload) writeManifest(file string) {
	var text []byte
	for i := range len(w.routes) / w.perObject {
		ingress := w.ingress(i)
		ingress.APIVersion, ingress.Kind = "networking.k8s.io/v1", "Ingress"
		text = append(append(text, "---\n"...), measure.Must(yaml.Marshal(ingress))...)
	}
	measure.Check(os.WriteFile(file, text, 0o600))
}

// decode reads the file into typed objects with Kubernetes' own decoder, and
// keeps none of them.
func (w *workload) decode(file string) time.Duration {
	runtime.GC()
	return measure.Time(func() {
		f := measure.Must(os.Open(file))
		defer func() { measure.Check(f.Close()) }()
		decoder, paths := kubeyaml.NewYAMLToJSONDecoder(bufio.NewReader(f)), 0
		for {
			var ingress networkingv1.Ingress
			err := decoder.Decode(&ingress)
			if errors.Is(err, io.EOF) {
				break
			}
			measure.Check(err)
			paths += len(ingress.Spec.Rules[0].HTTP.Paths)
		}
		if paths != len(w.routes) {
			log.Fatalf("decoded %d paths, not %d", paths, len(w.routes))
		}
	})
}

func (w *workload) load(file string) time.Duration {
	runtime.GC()
	p := &pipeline{workload: w, table: memory.New()}
	elapsed := measure.Time(func() {
		p.feed, p.stop = start(manifest.New(manifest.WithPaths(file), manifest.WithPartial()), p.table)
	})
	defer p.close()
	verify("routefeed, from a file,", p, w.probes())
	return elapsed
}
