package apisix

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/routefeed/routefeed/source/reach"
)

// fields are top-level members of an upstream, as JSON decodes them. A nil value
// is an absent member.
type fields map[string]any

// settingNames are the members that a policy can name.
var settingNames = []string{"type", "hash_on", "key", "scheme", "retries", "timeout", "checks", "pass_host", "upstream_host"}

func fieldsOf(s settings) (f fields) {
	data, _ := json.Marshal(s) // plain data
	_ = json.Unmarshal(data, &f)
	return f
}

// named returns the members that a policy speaks of, and no defaults for others.
func named(p reach.Policy) fields {
	all, f := fieldsOf(settingsOf(p)), fields{}
	take := func(isNamed bool, names ...string) {
		for _, name := range names {
			if isNamed {
				f[name] = all[name]
			}
		}
	}
	take(p.Balancer != "", "type", "hash_on", "key")
	take(p.Scheme != "", "scheme")
	take(p.Retries != nil, "retries")
	take(p.Timeouts != reach.Timeouts{}, "timeout")
	take(p.Active != nil, "checks")
	take(p.PassHost != "", "pass_host", "upstream_host")
	return f
}

// maxLabel is the longest value that every APISIX 3 takes.
const maxLabel = 64

// earlierValues returns what the members that a policy has set were before. The
// first release set all and kept none, so its marks count as replacing defaults.
func earlierValues(doc *upstreamDoc) (earlier fields, recorded bool) {
	var text strings.Builder
	for i := 0; doc.Labels[earlierLabel+strconv.Itoa(i)] != ""; i++ {
		text.WriteString(doc.Labels[earlierLabel+strconv.Itoa(i)])
	}
	if data, err := base64.RawURLEncoding.DecodeString(text.String()); err == nil && json.Unmarshal(data, &earlier) == nil && earlier != nil {
		return earlier, true
	}
	earlier = fields{}
	if doc.Labels[versionLabel] == "" {
		return earlier, true
	}
	defaults := fieldsOf(settingsOf(reach.Policy{}))
	for _, name := range settingNames {
		earlier[name] = defaults[name]
	}
	return earlier, false
}

// patch gives an upstream a mark and the members in set, and gives the members that
// it no longer sets their earlier values. With a nil mark it leaves no trace. It
// sends only what differs, if anything does.
func patch(ctx context.Context, api *session, id string, doc *upstreamDoc, mark map[string]string, set fields) error {
	earlier, recorded := earlierValues(doc)
	have, want := fields{}, fields{}
	for _, name := range settingNames {
		value := doc.raw[name]
		if value != nil {
			have[name] = value
		}
		was, replaced := earlier[name]
		if next, ok := set[name]; ok {
			if !replaced {
				earlier[name] = value
			}
			value = next
		} else if replaced {
			value = was
			delete(earlier, name)
		}
		if value != nil {
			want[name] = value
		}
	}
	if mark != nil && !recorded && reflect.DeepEqual(have, want) {
		return nil
	}

	labels := map[string]string{}
	maps.Copy(labels, doc.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool {
		return slices.Contains(markLabels, key) || strings.HasPrefix(key, earlierLabel)
	})
	if mark != nil {
		maps.Copy(labels, mark)
		data, _ := json.Marshal(earlier) // it came from JSON
		for i, part := range slices.Collect(slices.Chunk(base64.RawURLEncoding.AppendEncode(nil, data), maxLabel)) {
			labels[earlierLabel+strconv.Itoa(i)] = string(part)
		}
	}
	// The labels are never left out, so that a patch removes only those it names.
	if have["labels"], want["labels"] = doc.Labels, labels; reflect.DeepEqual(have, want) {
		return nil
	}
	before, _ := json.Marshal(have)
	after, _ := json.Marshal(want)
	difference, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil {
		return err
	}
	return api.write(ctx, http.MethodPatch, id, json.RawMessage(difference))
}
