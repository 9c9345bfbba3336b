package main

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A client's first byte says what it wants.
const (
	wantEcho   = 'e'
	wantStream = 's'
)

var payload = make([]byte, 256<<10)

func serve(l net.Listener) {
	for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
		go func() {
			defer conn.Close()
			want := make([]byte, 1)
			for _, err := conn.Read(want); err == nil; _, err = conn.Read(want) {
				_, err = conn.Write(want)
				for want[0] == wantStream && err == nil {
					_, err = conn.Write(payload)
				}
			}
		}()
	}
}

// ask returns a connection on which the backend has answered.
func ask(address string, want byte) (net.Conn, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	answer := []byte{want}
	_, err = conn.Write(answer)
	if err = errors.Join(err, conn.SetReadDeadline(time.Now().Add(*duration+time.Minute))); err == nil {
		_, err = io.ReadFull(conn, answer)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// A load is some clients that each work until a time, and say how many units they did.
type load struct {
	name, unit string
	clients    int
	work       func(address string, until time.Time) (units float64, err error)
}

// on returns the units a second, and the proxy's processor time for each.
func (l load) on(p *process) (perSecond float64, cost time.Duration, err error) {
	var mu sync.Mutex
	var total float64
	var clients errgroup.Group
	start, before := time.Now(), p.cpu()
	for range l.clients {
		clients.Go(func() error {
			units, err := l.work(p.address, start.Add(*duration))
			mu.Lock()
			defer mu.Unlock()
			total += units
			return err
		})
	}
	err = clients.Wait()
	return total / time.Since(start).Seconds(), time.Duration(float64(p.cpu()-before) / total), err
}

func download(address string, until time.Time) (megabytes float64, _ error) {
	conn, err := ask(address, wantStream)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	for buf := make([]byte, len(payload)); err == nil && time.Now().Before(until); {
		var n int
		n, err = conn.Read(buf)
		megabytes += float64(n) / 1e6
	}
	return megabytes, err
}

func visit(address string, until time.Time) (connections float64, _ error) {
	for ; time.Now().Before(until); connections++ {
		conn, err := ask(address, wantEcho)
		if err != nil {
			return 0, err
		}
		_ = conn.Close()
	}
	return connections, nil
}

// idleMemory returns the growth of the resident memory for each connection that
// has carried a byte each way, in kB.
func (p *process) idleMemory(connections int) (float64, error) {
	before, err := p.resident()
	if err != nil {
		return 0, err
	}
	for range connections {
		conn, err := ask(p.address, wantEcho)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
	}
	after, err := p.resident()
	return (after - before) / float64(connections), err
}
