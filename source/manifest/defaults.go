package manifest

import (
	_ "embed"
	"encoding/base64"
	"maps"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

//go:embed defaults.yaml
var defaultsText []byte

var constantDefaults = sync.OnceValue(func() *yaml.Node {
	documents, err := yamlfile.Documents("defaults.yaml", defaultsText)
	if err != nil {
		panic(err)
	}
	return documents[0]
})

// setDefaults does to an object what the API server would on creating it, if
// its kind is built in.
func setDefaults(kind source.Kind, object *yaml.Node, name string) []yamlfile.Problem {
	if kind == kinds.Service.Kind {
		ensure(object, "spec")
	}
	if defaults := yamlfile.Field(constantDefaults(), kind.String()); defaults != nil {
		fill(object, defaults)
	}
	switch kind {
	case kinds.Namespace.Kind:
		set(ensure(ensure(object, "metadata"), "labels"), corev1.LabelMetadataName, stringNode(name))
	case kinds.Service.Kind:
		for _, port := range elements(yamlfile.Field(object, "spec"), "ports") {
			setTargetPort(port)
		}
	case kinds.Secret.Kind:
		return moveStringData(object)
	}
	return nil
}

// fill applies a part of defaults.yaml, which explains its notation. The object
// comes to share that tree's scalars.
func fill(node, defaults *yaml.Node) {
	if node.Kind != defaults.Kind {
		return
	}
	if node.Kind == yaml.SequenceNode {
		for _, element := range node.Content {
			fill(element, defaults.Content[0])
		}
		return
	}
	for pair := range slices.Chunk(defaults.Content, 2) {
		switch key, want := pair[0].Value, pair[1]; {
		case yamlfile.Field(node, key) != nil:
			fill(yamlfile.Field(node, key), want)
		case want.Kind == yaml.ScalarNode && index(node, key) < 0:
			node.Content = append(node.Content, pair...)
		case want.Kind == yaml.ScalarNode:
			set(node, key, want)
		}
	}
}

func setTargetPort(port *yaml.Node) {
	target := yamlfile.Field(port, "targetPort")
	if target == nil || target.Kind == yaml.ScalarNode && (target.Value == "" || target.Value == "0") {
		if target = yamlfile.Field(port, "port"); target == nil || !isNumber(target) {
			return
		}
	}
	if isNumber(target) {
		set(port, "targetPort", &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!int", Value: target.Value, Line: target.Line})
	}
}

func moveStringData(secret *yaml.Node) []yamlfile.Problem {
	var plain struct {
		Values map[string]string `json:"stringData"`
	}
	problems := yamlfile.Decode(only(secret, "stringData"), &plain)
	if take(secret, "stringData"); len(plain.Values) == 0 {
		return problems
	}
	if data := ensure(secret, "data"); isMapping(data) {
		data.Content = slices.Concat(slices.DeleteFunc(pairs(data), func(pair []*yaml.Node) bool {
			_, replaced := plain.Values[pair[0].Value]
			return replaced
		})...)
		for _, key := range slices.Sorted(maps.Keys(plain.Values)) {
			add(data, key, stringNode(base64.StdEncoding.EncodeToString([]byte(plain.Values[key]))))
		}
	}
	return problems
}
