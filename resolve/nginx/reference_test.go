package nginx_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/resolve/nginx"
)

var update = flag.Bool("update", false, "write docs/reference/nginx.md anew")

func TestTheReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/reference/nginx.md"
	page := `# The keys of ingress-nginx

What [the dialect](../plugins/nginx.md) does with each key of ingress-nginx 1.15. ` + "`go test ./resolve/nginx -run Reference -update`" + ` writes this page.

- **Done:** it has the same effect.
- **No effect:** it changes no answer.
- **Reported:** it is skipped, and ` + "`check`" + ` warns.
- **Refused:** it may restrict access, so its routes are not served.

Annotations lack their prefix, ` + "`" + prefix + "`.\n" + section("Annotations", nginx.Annotations()) + section("The ConfigMap", nginx.ConfigMapKeys())
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o600))
	}
	assert.Equal(t, page, read(t, path))
}

// section has a row for the keys that share their support and their note.
func section(title string, keys []nginx.Key) string {
	text := "\n## " + title + "\n\n| Support | Keys | Note |\n|---|---|---|\n"
	for _, support := range []nginx.Support{nginx.Done, nginx.NoEffect, nginx.Reported, nginx.Refused} {
		var notes []string
		names := map[string][]string{}
		for _, k := range keys {
			if k.Support == support {
				notes, names[k.Note] = append(notes, k.Note), append(names[k.Note], "`"+k.Name+"`")
			}
		}
		for _, note := range slices.Compact(slices.Sorted(slices.Values(notes))) {
			text += fmt.Sprintf("| %s | %s | %s |\n", support, strings.Join(names[note], ", "), note)
		}
	}
	return text
}

func TestEachAnnotationIsTreatedAsListed(t *testing.T) {
	s := newStage(t, pods(t))
	s.Apply(backends("a"))
	v := dialect.Nginx
	for _, k := range nginx.Annotations() {
		assert.True(t, slices.ContainsFunc(slices.Concat(v.Guard, v.Route, v.Tune, v.Inert), func(listed string) bool {
			start, open := strings.CutSuffix(listed, "*")
			return listed == k.Name || open && strings.HasPrefix(k.Name, start)
		}), "the vocabulary lacks %s", k.Name)
		s.Put(ingress("a", k.Name+": 7", "Prefix h/ a"))
		switch status := s.status(t, "/"); k.Support {
		case nginx.Refused:
			assert.NotEqual(t, http.StatusOK, status, k.Name)
		case nginx.NoEffect:
			assert.Equal(t, http.StatusOK, status, k.Name)
			assert.Empty(t, problems(s.Feed), k.Name)
		case nginx.Reported:
			assert.Contains(t, problems(s.Feed), "a warning unmodelled "+k.Name)
		case nginx.Done:
			if slices.Contains(v.Guard, k.Name) {
				assert.NotEmpty(t, problems(s.Feed), "%s has a bad value", k.Name)
			}
		}
	}
}
