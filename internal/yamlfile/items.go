package yamlfile

import (
	"bytes"
	"regexp"
	"slices"
)

// Items cuts the list under the top-level key "items" out of a document, or
// the elements out of a JSON array, so that a huge list never has to be one tree.
// The envelope is the document with that list empty. There are no items if there
// is no such list, or if they cannot be parsed apart, as when they use anchors.
func (p Part) Items() (envelope Part, items []Part) {
	var start, end int
	filler := ""
	switch p.form {
	case jsonValue:
		items, start, end = p.jsonItems()
	case yamlDocument:
		items, start, end = p.yamlItems()
		filler = " []"
	}
	if len(items) == 0 {
		return p, nil
	}
	lines := bytes.Repeat(newline, bytes.Count(p.text[start:end], newline))
	p.text = slices.Concat(p.text[:start], []byte(filler), lines, p.text[end:])
	return p, items
}

// anchor matches an ampersand where a value can start.
var anchor = regexp.MustCompile(`(^|[\[{,]|[:-][ \t])[ \t]*&[^ &]`)

// yamlItems finds the items of a block sequence by their dashes. All else in an
// item must be indented further than those.
func (p Part) yamlItems() (items []Part, start, end int) {
	const key = "items:"
	inside, indent, itemStart := false, 0, 0
	number := p.line - 1
	for line := range bytes.Lines(p.text) {
		number++
		content := bytes.TrimLeft(line, " ")
		depth := len(line) - len(content)
		switch {
		case bytes.IndexByte(line, '&') >= 0 && anchor.Match(line):
			return nil, 0, 0
		case !inside:
			inside = startsWithWord(line, key) && isBlank(line[len(key):])
			start = end + len(line)
		case isBlank(line), len(items) > 0 && depth > indent:
		case startsWithWord(content, "-") && (len(items) == 0 || depth == indent):
			items = append(items, Part{file: p.file, line: number, form: yamlItem})
			indent, itemStart = depth, end
		case depth == 0:
			return items, start, end
		default:
			return nil, 0, 0
		}
		end += len(line)
		if len(items) > 0 {
			items[len(items)-1].text = p.text[itemStart:end]
		}
	}
	return items, start, end
}
