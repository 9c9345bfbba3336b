package main

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
)

// patience bounds the wait for a route.
const patience = 5 * time.Minute

// A result holds the figures of one program in one case.
type result struct {
	start, change, changeCPU time.Duration
	peakIdle, peak           float64 // before and after the load
	oneHost, allHosts        float64 // requests a second
	requestCPU               time.Duration
	churn                    tally
	live                     int // of the changes under load, before the next was made
}

// measure runs a program, and leaves the cluster as it was.
func (b *bed) measure(start program) *result {
	var r result
	p := start(proxyAddress)
	r.start = measure.Time(func() { b.await(b.routes-1, b.serviceOf(b.routes-1)) })
	for _, route := range b.sample() {
		b.await(route, b.serviceOf(route))
	}
	r.change, r.changeCPU = b.addRoutes(p)
	r.peakIdle = p.peak()
	b.steadyLoad(proxyAddress, b.sample())
	r.churn, r.live = b.retargetUnderLoad()
	r.peak = p.peak()
	p.stop()

	for i := range *changes {
		require.NoError(b.t, b.cluster.Client.Delete(b.t.ctx, b.route(b.routes+i, 0)))
	}
	return &r
}

// sample returns about 100 routes from all over the table. They share ten
// Services, so that connections to the pods are still reused.
func (b *bed) sample() (routes []int) {
	for route := range b.routes {
		if b.serviceOf(route)%max(b.services()/10, 1) == 0 {
			routes = append(routes, route)
		}
	}
	return routes
}

// addRoutes returns the median time from the return of a create call to the
// first 200, and the mean processor time.
func (b *bed) addRoutes(p *process) (latency, cpu time.Duration) {
	for route := b.routes; route < b.routes+*changes; route++ {
		require.False(b.t, b.reaches(proxyAddress, "/", route, b.serviceOf(route)), "the route is served before it exists")
	}
	p.settle()
	before := p.cpu()
	var latencies []time.Duration
	for route := b.routes; route < b.routes+*changes; route++ {
		require.NoError(b.t, b.cluster.Client.Create(b.t.ctx, b.route(route, b.serviceOf(route))))
		latencies = append(latencies, measure.Time(func() { b.await(route, b.serviceOf(route)) }))
		time.Sleep(500 * time.Millisecond)
	}
	p.settle()
	return measure.Median(latencies), (p.cpu() - before) / time.Duration(*changes)
}

const rateRounds = 7

// compareRates has the programs run side by side, and take turns under load.
func (b *bed) compareRates(programs []program, results []*result) {
	var oneHost, allHosts []func() float64
	costs := make([][]time.Duration, len(programs))
	for i, start := range programs {
		address := fmt.Sprintf("127.0.0.%d:8000", 2+i) // the port is the Gateway's
		p := start(address)
		defer p.stop()
		for _, route := range b.sample() {
			b.awaitAt(address, route, b.serviceOf(route))
		}
		p.settle()
		// Traefik tries its rules in turn, longest first, so the host matters.
		oneHost = append(oneHost, func() float64 { return b.steadyLoad(address, []int{0}).perSecond() })
		allHosts = append(allHosts, func() float64 {
			before := p.cpu()
			outcome := b.steadyLoad(address, b.sample())
			costs[i] = append(costs[i], (p.cpu()-before)/time.Duration(outcome.requests))
			return outcome.perSecond()
		})
	}
	one, all := measure.InTurns(rateRounds, oneHost...), measure.InTurns(rateRounds, allHosts...)
	for i := range programs {
		results[i].oneHost, results[i].allHosts, results[i].requestCPU = one[i], all[i], measure.Median(costs[i])
	}
}

func (b *bed) steadyLoad(address string, routes []int) tally {
	outcome := b.load(address, routes, func() { time.Sleep(*duration) })
	require.Zero(b.t, outcome.failed, "requests have failed with no change")
	return outcome
}

// retargetUnderLoad moves the route that takes the load from Service to Service.
func (b *bed) retargetUnderLoad() (outcome tally, live int) {
	const route = 0
	outcome = b.load(proxyAddress, []int{route}, func() {
		for i := range *changes {
			service := 1 + i%(b.services()-1)
			b.replace(b.route(route, service))
			time.Sleep(250 * time.Millisecond)
			if b.reaches(proxyAddress, "/", route, service) {
				live++
			}
		}
	})
	b.replace(b.route(route, b.serviceOf(route)))
	b.await(route, b.serviceOf(route))
	return outcome, live
}

func (b *bed) await(route, service int) { b.awaitAt(proxyAddress, route, service) }

// awaitAt asks for a route each millisecond, until the Service's pod answers.
func (b *bed) awaitAt(address string, route, service int) {
	for deadline := time.Now().Add(patience); !b.reaches(address, "/", route, service); time.Sleep(time.Millisecond) {
		require.NoError(b.t, b.t.ctx.Err())
		require.True(b.t, time.Now().Before(deadline), "a route is never served")
	}
}

var prober = &http.Client{Transport: new(http.Transport), Timeout: time.Minute}

func (b *bed) reaches(address, path string, route, service int) bool {
	req, err := http.NewRequestWithContext(b.t.ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return false
	}
	req.Host = host(route)
	res, err := prober.Do(req)
	if err != nil {
		return false
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return err == nil && res.StatusCode == http.StatusOK && string(body) == podIP(service)
}
