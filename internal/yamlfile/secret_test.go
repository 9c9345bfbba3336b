package yamlfile

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMessagesDoNotQuoteCredentials(t *testing.T) {
	for _, text := range []string{
		"stringData:\n  password: *hunter2", "stringData: {a: *hunter2}", "stringData:\n  a: &hunter2 [*hunter2]", "stringData:\n  a: !hunter2",
		"stringData: hunter2", "stringData:\n  a:hunter2", "stringData: {a:hunter2}", "stringData: {}\na:hunter2: b", "stringData:\n  <<: hunter2",
		"requestHeaderModifier: {set: ['Authorization: hunter2']}", "requestHeaderModifier: {set: [{value:hunter2}]}",
	} {
		var into struct {
			StringData map[string]string `json:"stringData"`
			Modifier   struct {
				Set []struct {
					Value string `json:"value"`
				} `json:"set"`
			} `json:"requestHeaderModifier"`
		}
		nodes, err := Documents("in", []byte(text))
		said := fmt.Sprint(err)
		if err == nil {
			problems := Decode(nodes[0], &into)
			assert.NotEmpty(t, problems, text)
			said = fmt.Sprint(problems)
		}
		assert.NotContains(t, said, "hunter2", text)
	}
}
