package rights_test

import (
	"bytes"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

// auditLog is the server's own record of the requests of all but its admin.
var auditLog string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "audit-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	auditLog = filepath.Join(dir, "log")
	testcluster.Main(m, testcluster.WithFlag("audit-policy-file", "testdata/audit-policy.yaml"), testcluster.WithFlag("audit-log-path", auditLog))
}

// An access is a request, or a right to make one. In a right, an empty namespace
// or name stands for any.
type access struct{ Verb, Group, Resource, Namespace, Name string }

func (right access) allows(request access) bool {
	if right.Namespace == "" {
		request.Namespace = ""
	}
	if right.Name == "" {
		request.Name = ""
	}
	return right == request
}

// requestsOf returns the requests of a user that have had their effect, and
// those that were forbidden. A get has it whether or not the object exists.
func requestsOf(t require.TestingT, user string) (done, forbidden []access) {
	data, err := os.ReadFile(auditLog)
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		if !bytes.Contains(line, []byte(`"username":"`+user+`"`)) || !bytes.HasSuffix(line, []byte("\n")) {
			continue
		}
		var e struct {
			Verb           string
			ObjectRef      struct{ APIGroup, Resource, Subresource, Namespace, Name string }
			ResponseStatus struct{ Code int }
		}
		require.NoError(t, json.Unmarshal(line, &e))
		o, code := e.ObjectRef, e.ResponseStatus.Code
		request := access{e.Verb, o.APIGroup, path.Join(o.Resource, o.Subresource), o.Namespace, o.Name}
		switch {
		case code == http.StatusForbidden:
			forbidden = append(forbidden, request)
		case code < http.StatusMultipleChoices || code == http.StatusNotFound && e.Verb == "get":
			done = append(done, request)
		}
	}
	return done, forbidden
}
