// Haproxy measures the HAProxy sink: how soon a new host answers, beside our own proxy,
// and what a request costs, beside a config written by hand. All is on loopback, with
// one thread for each HAProxy. It needs haproxy and wrk.
//
//	go run ./bench/haproxy [-ingresses N] [-duration D] [-rounds N]
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/haproxy"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var (
	ingresses = flag.Int("ingresses", 5000, "how many there are, each with a host, over a tenth as many Services")
	duration  = flag.Duration("duration", 2*time.Second, "how long each run of wrk lasts, in whole seconds")
	rounds    = flag.Int("rounds", 5, "how often wrk runs against each")
)

const newHosts = 101

func main() {
	log.SetFlags(0)
	flag.Parse()
	fmt.Println(measure.Machine())
	ctx, stop := context.WithCancel(context.Background())
	b := &bed{ctx: ctx, folder: measure.Must(os.MkdirTemp("", "bench"))}
	defer func() {
		stop()
		for _, wait := range b.waits {
			_ = wait() // reports the signal
		}
		measure.Check(os.RemoveAll(b.folder))
	}()
	b.pod, _ = b.byHand("pod", "  http-request return status 200 content-type text/plain string ok\n")

	door := source.UsualDoor(false)
	program := b.write("haproxy", "#!/bin/sh\necho $$ >\"$0.pid\"\nexec haproxy \"$@\"\n")
	theirs := measure.Must(haproxy.New(haproxy.Config{Ports: []haproxy.Port{{Address: "127.0.0.1:0", Door: door}}, Program: program, Threads: 1}))
	ours := proxy.NewSink(memory.New(), "127.0.0.1:0")
	toTheirs, toOurs := b.feed(theirs), b.feed(ours)
	delays := measure.InTurns(newHosts, b.newHost(toTheirs, theirs.Addr(door)), b.newHost(toOurs, ours.Addr()))
	if theirs.Reloads() > 0 {
		panic("a new host has taken a reload")
	}

	var hosts, backends strings.Builder
	for i := range *ingresses {
		fmt.Fprintf(&hosts, "%s %s\n", host(i), serviceOf(i))
	}
	for i := range *ingresses / 10 {
		fmt.Fprintf(&backends, "backend %s\n  server pod %s\n", serviceOf(i), b.pod)
	}
	address, pid := b.byHand("hand", "  option forwardfor\n  use_backend %[req.hdr(host),field(1,:),lower,map_str("+b.write("hosts.map", hosts.String())+")]\n"+backends.String())
	sinkPID := measure.Must(strconv.Atoi(strings.TrimSpace(string(measure.Must(os.ReadFile(program + ".pid"))))))
	costs := measure.InTurns(*rounds, b.cost(theirs.Addr(door), sinkPID), b.cost(address, pid))

	table := measure.NewTable(fmt.Sprint("HAProxy, with ", *ingresses, " Ingresses"), "Median", "The sink", "Beside", "", "Ratio")
	table.Row("A new host answers after", delays[0], "our own proxy", delays[1], measure.Ratio(delays[0], delays[1]))
	table.Row("Processor time for a request", costs[0], "a config by hand", costs[1], measure.Ratio(costs[0], costs[1]))
	table.Print()
}

type bed struct {
	ctx    context.Context
	folder string
	pod    *net.TCPAddr
	waits  []func() error
}

func (b *bed) write(name, text string) string {
	path := filepath.Join(b.folder, name)
	measure.Check(os.WriteFile(path, []byte(text), 0o700))
	return path
}

// byHand starts an HAProxy whose config goes on from its frontend's port.
func (b *bed) byHand(name, rest string) (*net.TCPAddr, int) {
	l := measure.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	cmd := exec.CommandContext(b.ctx, "haproxy", "-db", "-f", b.write(name+".cfg",
		"global\n  nbthread 1\ndefaults\n  mode http\n  timeout connect 5s\n  timeout client 1m\n  timeout server 1m\nfrontend web\n  bind fd@3\n"+rest))
	cmd.ExtraFiles, cmd.Stderr, cmd.SysProcAttr = []*os.File{measure.Must(l.File())}, os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	measure.Check(cmd.Start())
	b.waits = append(b.waits, cmd.Wait, l.Close)
	return l.Addr().(*net.TCPAddr), cmd.Process.Pid
}

func host(i int) string      { return fmt.Sprintf("app-%d.example.com", i) }
func serviceOf(i int) string { return fmt.Sprint("app-", i%(*ingresses/10)) }

func ingress(i int) source.Event {
	backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: serviceOf(i), Port: networkingv1.ServiceBackendPort{Number: 80}}}
	paths := &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{Path: "/", PathType: new(networkingv1.PathTypePrefix), Backend: backend}}}
	return source.Put(kinds.Ingress.Kind, &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("app-", i)},
		Spec:       networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: host(i), IngressRuleValue: networkingv1.IngressRuleValue{HTTP: paths}}}},
	})
}

func (b *bed) feed(to sink.Sink) *feedtest.Source {
	var events []source.Event
	for i := range *ingresses / 10 {
		meta := metav1.ObjectMeta{Namespace: "default", Name: serviceOf(i), Labels: map[string]string{discoveryv1.LabelServiceName: serviceOf(i)}}
		events = append(events,
			source.Put(kinds.Service.Kind, &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}),
			source.Put(kinds.EndpointSlice.Kind, &discoveryv1.EndpointSlice{
				ObjectMeta: meta, AddressType: discoveryv1.AddressTypeIPv4,
				Ports: []discoveryv1.EndpointPort{{Port: new(int32(b.pod.Port))}}, Endpoints: []discoveryv1.Endpoint{{Addresses: []string{b.pod.IP.String()}}},
			}))
	}
	for i := range *ingresses {
		events = append(events, ingress(i))
	}
	from := feedtest.NewSource(events...)
	feed := measure.Must(routefeed.New(routefeed.From(from), routefeed.To(to), routefeed.WithLogger(slog.New(slog.DiscardHandler))))
	measure.Check(feed.Start(b.ctx))
	b.waits = append(b.waits, feed.Wait)
	return from
}

// newHost returns a function that times from an Ingress's event to its first answer.
func (b *bed) newHost(from *feedtest.Source, address net.Addr) func() time.Duration {
	next := *ingresses
	return func() time.Duration {
		next++
		event, r := ingress(next), measure.Must(http.NewRequest(http.MethodGet, "http://"+address.String(), nil))
		r.Host = host(next)
		defer http.DefaultClient.CloseIdleConnections()
		answers := func() bool {
			resp := measure.Must(http.DefaultClient.Do(r))
			measure.Must(io.Copy(io.Discard, resp.Body))
			measure.Check(resp.Body.Close())
			return resp.StatusCode == http.StatusOK
		}
		if answers() { // which also connects
			panic("the host answers before it exists")
		}
		return measure.Time(func() {
			from.Send(event)
			for deadline := time.Now().Add(time.Minute); !answers(); {
				if time.Now().After(deadline) {
					panic("the new host does not answer")
				}
			}
		})
	}
}

// cost returns a function that gives a process's time for one request, over all hosts.
func (b *bed) cost(address net.Addr, pid int) func() time.Duration {
	script := b.write("load.lua", fmt.Sprintf(`
local requests, turn = {}, 0
function init()
  for i = 0, %d do requests[i] = wrk.format("GET", "/api/items/42", {Host = "app-" .. i .. ".example.com"}) end
end
function request()
  turn = (turn + 1) %% %d
  return requests[turn]
end`, *ingresses-1, *ingresses))
	spent := func() time.Duration {
		var t unix.Timespec
		measure.Check(unix.ClockGettime(int32(^pid<<3|2), &t)) // as clock_getcpuclockid(3) makes it
		return time.Duration(t.Nano())
	}
	return func() time.Duration {
		before := spent()
		out := measure.Must(exec.Command("wrk", "-t1", "-c32", "-d"+duration.String(), "--timeout=10s", "-s", script, "http://"+address.String()).Output())
		found := regexp.MustCompile(`(\d+) requests in`).FindSubmatch(out)
		if found == nil || regexp.MustCompile(`Non-2xx|Socket errors`).Match(out) {
			panic("wrk: " + string(out))
		}
		return (spent() - before) / time.Duration(measure.Must(strconv.Atoi(string(found[1]))))
	}
}
