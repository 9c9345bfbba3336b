package schema

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// plainTexts has, by the end of a field's path, texts that no rule of a route's
// definition refuses or compares with another.
var plainTexts = map[string]*regexp.Regexp{
	".hostnames":        regexp.MustCompile(`^[a-z](-?[a-z0-9])*(\.[a-z0-9](-?[a-z0-9])*)*$`),
	".path.value":       regexp.MustCompile(`^(/[\w-]+)+/?$`),
	".backendRefs.name": regexp.MustCompile(`^[a-z0-9-]+$`),
}

const longestPlainText = 253

// shapeOf is equal for two routes that differ only in their metadata and in plain texts,
// so that a server accepts both or neither. Most routes share their shape with many, and
// the rules take far longer than reading one.
func shapeOf(route map[string]any) string {
	var b strings.Builder
	writeShape(&b, "", route["spec"])
	return b.String()
}

func writeShape(b *strings.Builder, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		b.WriteByte('{')
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fmt.Fprintf(b, "%q", key)
			writeShape(b, path+"."+key, value[key])
		}
		b.WriteByte('}')
	case []any:
		b.WriteByte('[')
		for _, element := range value {
			writeShape(b, path, element)
		}
		b.WriteByte(']')
	case string:
		for end, plain := range plainTexts {
			if strings.HasSuffix(path, end) && len(value) <= longestPlainText && plain.MatchString(value) {
				b.WriteByte('_')
				return
			}
		}
		fmt.Fprintf(b, "%q", value)
	default:
		fmt.Fprintf(b, "(%T %[1]v)", value)
	}
}
