// Convert measures "routefeed convert", with its proof, beside "routefeed routes" on
// the same Ingresses. A conversion that is not as expected ends the run.
//
//	go run ./bench/convert [-ingresses N] [-rounds N] [-cpuprofile FILE]
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/internal/lab/bench/measure"
)

var (
	ingresses  = flag.Int("ingresses", 5000, "how many to convert")
	rounds     = flag.Int("rounds", 3, "how often to run each command")
	cpuProfile = flag.String("cpuprofile", "", "write a CPU profile of the whole run to this `file`")
)

// manifests gives each Ingress a host, a Service and two paths. Of the mixed ones half
// have TLS, and a tenth each a rewrite with a pattern and an address list.
func manifests(mixed bool) string {
	var text strings.Builder
	for i := range *ingresses {
		annotations, tls, path := "", "", "path: /api\n        pathType: Prefix"
		if mixed && i%2 == 0 {
			tls = fmt.Sprintf("  tls:\n  - hosts: [app-%d.example.com]\n    secretName: app-%[1]d\n", i)
		}
		if mixed && i%10 == 3 {
			annotations, path = "rewrite-target: /$2", "path: /api(/|$)(.*)\n        pathType: ImplementationSpecific"
		} else if mixed && i%10 == 4 {
			annotations = "whitelist-source-range: 10.0.0.0/8"
		}
		if annotations != "" {
			annotations = "  annotations:\n    nginx.ingress.kubernetes.io/" + annotations + "\n"
		}
		backend := fmt.Sprintf("        backend:\n          service:\n            name: app-%d\n            port:\n              name: http\n", i)
		fmt.Fprintf(&text, `---
apiVersion: v1
kind: Service
metadata:
  name: app-%d
  namespace: team-%d
spec:
  ports:
  - name: http
    port: 80
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app-%[1]d
  namespace: team-%[2]d
%[3]sspec:
  ingressClassName: nginx
%[4]s  rules:
  - host: app-%[1]d.example.com
    http:
      paths:
      - %[5]s
%[6]s      - path: /web
        pathType: Prefix
%[6]s`, i, i%100, annotations, tls, path, backend)
	}
	return text.String()
}

func main() {
	log.SetFlags(0)
	if flag.Parse(); *cpuProfile != "" {
		file, err := os.Create(*cpuProfile)
		if err != nil || pprof.StartCPUProfile(file) != nil {
			log.Fatal("cannot write the profile: ", err)
		}
		defer pprof.StopCPUProfile()
	}
	fmt.Println(measure.Machine())
	table := measure.NewTable(fmt.Sprint(*ingresses, " Ingresses, in processor time"), "Input", "routes", "convert", "Ratio")
	for code, c := range []struct{ name, dialect string }{{"plain", "none"}, {"mixed, read as nginx", "nginx"}} {
		text := manifests(c.dialect != "none")
		run := func(want int, args ...string) func() time.Duration {
			return func() time.Duration {
				runtime.GC()
				return measure.CPUTime(func() {
					var messages strings.Builder
					streams := command.Streams{In: strings.NewReader(text), Out: io.Discard, Err: &messages}
					if got := command.Run(context.Background(), plugins.Registry(), append(args, "-f", "-", "--dialect", c.dialect), streams); got != want {
						panic(fmt.Sprintf("%s: exit code %d, not %d: %.2000s", args[0], got, want, &messages))
					}
				})
			}
		}
		// The mixed ones differ in the letter case of the rewritten paths.
		times := measure.InTurns(*rounds, run(0, "routes"), run(code, "convert", "--gateway-class", "edge"))
		table.Row(c.name, times[0], times[1], measure.Ratio(times[1], times[0]))
	}
	table.Print()
}
