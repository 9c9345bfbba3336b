package valkey

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/lab/commandtest"
	"github.com/routefeed/routefeed/internal/lab/valkeyserver"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	valkeysink "github.com/routefeed/routefeed/sink/valkey"
)

// publisherConfig publishes a.test and b.test, with further keys for the sink.
func publisherConfig(t *testing.T, service, keys string) string {
	var objects string
	for _, name := range []string{"a", "b"} {
		objects += fmt.Sprintf(`---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %s}
spec:
  rules: [{host: %[1]s.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %s, port: {number: 80}}}}]}}]
`, name, service)
	}
	return fmt.Sprintf("{version: 1, sources: [{type: manifest, name: east, config: {paths: [%q]}}], sinks: [{type: valkey, config: {heartbeat: %v, %s}}]}",
		commandtest.WriteFile(t, "a.yaml", objects), beat, keys)
}

func readerConfig(keys string) string {
	return fmt.Sprintf("{version: 1, sources: [{type: valkey, config: {%s}}], sinks: [{type: print}]}", keys)
}

// A slowLink is a network that delays a publisher's first transaction: it passes
// on all that comes before the EXEC, and that only when a test says so.
type slowLink struct {
	url     string
	holding chan net.Conn // gets the connection to the server
}

const exec = "*1\r\n$4\r\nEXEC\r\n"

func newSlowLink(t *testing.T, server *valkeyserver.Server) slowLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	upstream, err := net.Dial("tcp", server.Address)
	require.NoError(t, err)
	l := slowLink{"valkey://" + listener.Addr().String(), make(chan net.Conn, 1)}
	var running sync.WaitGroup
	running.Go(func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		running.Go(func() { _, _ = io.Copy(client, upstream) })
		for buffer := make([]byte, 1<<16); ; {
			n, err := client.Read(buffer)
			before, _, found := bytes.Cut(buffer[:n], []byte(exec))
			if _, _ = upstream.Write(before); found {
				l.holding <- upstream
				_, _ = io.Copy(io.Discard, client)
			}
			if found || err != nil {
				return
			}
		}
	})
	t.Cleanup(func() {
		listener.Close()
		upstream.Close()
		running.Wait()
	})
	return l
}

// awaitQueued waits until a client has the writes of a transaction queued, or has not.
func awaitQueued(t *testing.T, server *valkeyserver.Server, address net.Addr, open bool) {
	eventually(t, func(c *assert.CollectT) {
		clients := fmt.Sprintf("%s", do(t, server, "CLIENT", "LIST"))
		_, client, found := strings.Cut(clients, "addr="+address.String()+" ")
		client, _, _ = strings.Cut(client, "\n")
		assert.Equal(c, open, found && strings.Contains(client, " multi=3 "), client)
	})
}

func TestLeaderKilledInTheMiddleOfAWrite(t *testing.T) {
	for _, first := range []bool{true, false} {
		t.Run(fmt.Sprint("first publication ", first), func(t *testing.T) {
			t.Parallel()
			server := valkeyserver.Start(t)
			reader, want := follow(t, server.URL()), []string{"a.test=new"}
			if !first {
				p := publish(t, newSink(t, server.URL()), ingress("a", "web", "a.test"), ingress("b", "web", "b.test"))
				reader.await(both)
				p.stop()
				want = []string{both, "a.test=new"}
			}
			link := newSlowLink(t, server)
			old := commandtest.Run(t, publisherConfig(t, "old", "url: "+link.url))
			var held net.Conn
			select {
			case held = <-link.holding:
			case <-time.After(feedtest.Patience):
				t.Fatal("the publisher does not write")
			}
			awaitQueued(t, server, held.LocalAddr(), true)
			old.Signal(syscall.SIGKILL)
			old.Wait()
			assert.Equal(t, !first, reader.feed.Status().Ready)

			// This one does not write again by itself, and so hides nothing.
			publish(t, newSink(t, server.URL(), valkeysink.WithHeartbeat(time.Hour)), ingress("a", "new", "a.test"))
			reader.awaitRoutes("a.test=new")
			_, err := io.WriteString(held, exec)
			require.NoError(t, err)
			awaitQueued(t, server, held.LocalAddr(), false)
			assert.NotContains(t, everything(t, server), `"name":"old"`, "the late write has no effect")
			assert.Equal(t, want, reader.history())
		})
	}
}

func TestLeaderThatWakesUpCannotWrite(t *testing.T) {
	t.Parallel()
	server := valkeyserver.Start(t)
	old, reader := commandtest.Run(t, publisherConfig(t, "old", "url: "+server.URL())), follow(t, server.URL())
	reader.await("a.test=old b.test=old")
	old.Signal(syscall.SIGSTOP)
	reader.awaitSource("silent")
	publish(t, newSink(t, server.URL(), valkeysink.WithHeartbeat(time.Hour), valkeysink.WithTakeOver()), ingress("a", "new", "a.test"))
	reader.await("a.test=new")
	old.Signal(syscall.SIGCONT)
	old.Await("another publisher holds it")
	old.Stop()
	assert.NotContains(t, fmt.Sprintf("%s", do(t, server, "HGETALL", stateKey)), "released", "nor can it give up another's hold")
	assert.Equal(t, []string{"a.test=old b.test=old", "a.test=new"}, reader.history())
}

func TestReadinessAndMetricsTellOfAStaleReader(t *testing.T) {
	t.Parallel()
	server := valkeyserver.Start(t)
	reader := commandtest.Run(t, readerConfig("url: "+server.URL()))
	reader.AwaitPage("/readyz", "^503", "waiting for source valkey")
	for range 2 {
		p := publish(t, newSink(t, server.URL()), ingress("a", "web", "a.test"))
		reader.AwaitPage("/readyz", "^200 OK\nready\n$")
		reader.AwaitPage("/metrics", `routefeed_source_up{source="valkey"} 1`)
		p.stop()
		reader.AwaitPage("/readyz", "^200", "source valkey is down, and its last state is served")
		reader.AwaitPage("/metrics", `routefeed_source_up{source="valkey"} 0`, "routefeed_routes 1")
	}
}

// The rights are those that docs/plugins/valkey.md gives.
const (
	publisherRights = "~routefeed:{default}:* +hget +hlen +hgetall +time +multi +exec +select +watch +hset +hdel +xadd"
	readerRights    = "%R~routefeed:{default}:* +hget +hlen +hgetall +time +multi +exec +select +xread +xrevrange"
)

func TestTLSWithUsersOfTheLeastRights(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/plugins/valkey.md")
	require.NoError(t, err)
	ca := testcert.New(t, "ca")
	own, client := ca.Issue(t, "server", "localhost"), ca.Issue(t, "client")
	file := func(text string) string { return commandtest.WriteFile(t, "file", text) }
	server := valkeyserver.Start(t, "--port", "0", "--tls-port", "{port}",
		"--tls-cert-file", file(own.Certificate), "--tls-key-file", file(own.Key), "--tls-ca-cert-file", file(ca.Certificate))
	for user, rights := range map[string]string{"publisher": publisherRights, "reader": readerRights} {
		assert.Contains(t, string(manual), rights)
		args := []any{"SETUSER", user, "on", ">hush-" + user}
		for rule := range strings.FieldsSeq(rights) {
			args = append(args, rule)
		}
		do(t, server, "ACL", args...)
	}
	url := "url: valkeys://" + strings.Replace(server.Address, "127.0.0.1", "localhost", 1) + "/1"
	shown := fmt.Sprintf("certFile: %q, keyFile: %q", file(client.Certificate), file(client.Key))
	secure := fmt.Sprintf("%s, caFile: %q, %s, ", url, file(ca.Certificate), shown)
	t.Setenv("TEST_USER", "reader")
	t.Setenv("TEST_PASSWORD", "hush-reader")
	password := file("\ufeffhush-publisher\r\n")
	p := commandtest.Run(t, publisherConfig(t, "web", secure+fmt.Sprintf("userFile: %q, passwordFile: %q", file("publisher\n"), password)))
	reader := commandtest.Run(t, readerConfig(secure+"userEnv: TEST_USER, passwordEnv: TEST_PASSWORD"))
	reader.Await("b.test")

	do(t, server, "ACL", "SETUSER", "publisher", "resetpass", ">hush-rotated")
	do(t, server, "CLIENT", "KILL", "USER", "publisher")
	p.Await(`refuses the user or the password \(WRONGPASS\)`)
	reader.AwaitPage("/readyz", "is down")
	require.NoError(t, os.WriteFile(password, []byte("hush-rotated"), 0o600))
	reader.AwaitPage("/readyz", "ready\n$")
	assert.NotContains(t, p.Output()+reader.Output(), "hush")
	assert.NotContains(t, p.Output()+reader.Output(), "NOPERM")

	stranger := commandtest.Run(t, readerConfig(fmt.Sprintf("%s, caFile: %q, %s", url, file(testcert.New(t, "other").Certificate), shown)))
	assert.NotZero(t, stranger.Wait())
	assert.Contains(t, stranger.Output(), "unknown authority")
}

func TestNoAnswerOfTheServerBringsAPasswordIntoTheLog(t *testing.T) {
	t.Setenv("TEST_PASSWORD", "hush")
	for _, c := range []struct {
		args          []string
		keys, message string
	}{
		{[]string{"--requirepass", "hush"}, "", "asks for a password"},
		{[]string{"--requirepass", "other"}, "passwordEnv: TEST_PASSWORD", "refuses the user or the password"},
		// This server repeats the arguments of the command that it does not know.
		{[]string{"--rename-command", "AUTH", ""}, "passwordEnv: TEST_PASSWORD", "refuses the user or the password"},
	} {
		reader := commandtest.Run(t, readerConfig("url: "+valkeyserver.Start(t, c.args...).URL()+", "+c.keys))
		assert.NotZero(t, reader.Wait())
		assert.Contains(t, reader.Output(), c.message)
		assert.NotContains(t, reader.Output(), "hush")
	}
	url := valkeyserver.Start(t, "--requirepass", "hush").URL()
	commandtest.Run(t, publisherConfig(t, "web", "passwordEnv: TEST_PASSWORD, url: "+url))
	commandtest.Run(t, readerConfig("passwordEnv: TEST_PASSWORD, url: "+url)).Await("b.test")
}

func TestMistakesInAConfigAreNamed(t *testing.T) {
	t.Parallel()
	mistakes := [][2]string{
		{"url: 'valkey://:hush@127.0.0.1:1'", "url: it must not hold a user or a password"},
		{"url: 'valkey://127.0.0.1:1', feed: 'a:b'", `feed: "a:b" is no name`},
		{"url: 'valkey://127.0.0.1:1', heartbeat: 1ms", "heartbeat: use a duration"},
		{"url: 'valkey://127.0.0.1:1', passwordFile: hush", "passwordFile: get the password: its file cannot be read"},
		{"url: 'valkey://127.0.0.1:1', passwordEnv: hush", "passwordEnv: get the password: its environment variable is not set"},
		{"url: 'valkey://127.0.0.1:1', passwordEnv: A, passwordFile: b", "only one of passwordFile and passwordEnv"},
		{"url: 'valkey://127.0.0.1:1', user: a", "a user needs"},
		{"url: 'valkey://127.0.0.1:1', certFile: a, keyFile: b", "must start with valkeys://"},
		{"url: 'valkeys://127.0.0.1:1', certFile: a", "both certFile and keyFile"},
	}
	config := "version: 1\nsources: [{type: manifest, config: {paths: [.]}}]\nsinks:\n"
	for i, m := range mistakes {
		config += fmt.Sprintf("- {type: valkey, name: s%d, config: {%s}}\n", i, m[0])
	}
	p := commandtest.Run(t, config)
	assert.Equal(t, 2, p.Wait())
	for _, m := range mistakes {
		assert.Contains(t, p.Output(), m[1])
	}
	assert.NotContains(t, p.Output(), "hush")
}
