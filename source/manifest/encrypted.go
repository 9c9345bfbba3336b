package manifest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Leaving out an encrypted route or policy would let its requests in by another
// route, or without their guard. A Secret can be left out, since what needs it refuses.

const (
	reasonEncryptedSecret = "EncryptedSecret"
	adviceDecrypt         = "decrypt it, or leave it out of the input"
)

var (
	// ciphertext matches the start of a file of git-crypt, Ansible Vault, age, PGP, OpenSSL
	// or Strongbox, and of one that SOPS has taken as a whole.
	ciphertext = regexp.MustCompile(`^\s*(\x00GITCRYPT|\$ANSIBLE_VAULT;|age-encryption\.org/|-----BEGIN (AGE ENCRYPTED FILE|PGP MESSAGE)|` +
		`Salted__|U2FsdGVk|# STRONGBOX ENCRYPTED|\{\s*"data": ?"ENC\[|data: ENC\[)`)
	lfsPointer = regexp.MustCompile(`^version https://git-lfs\.`)

	// These match paths. What a name ends in says most: ingress-secret.yaml is a Secret, and secret-ingress.yaml is not.
	secretName  = regexp.MustCompile(`(?i)(secret|credential|values|vault)[^/]*$|(^|/)(secrets|credentials)/[^/]*$`)
	guardName   = regexp.MustCompile(`(?i)(polic|(route|ingress|gateway)(e?s)?\.)[^/]*$`)
	routingName = regexp.MustCompile(`(?i)polic|route|ingress|gateway`)

	// SOPS leaves the keys readable. These are a route's or a policy's, and an ingress-nginx ConfigMap's guards.
	routingKey = regexp.MustCompile(`^(targetRefs?|parentRefs?|rules|routes|defaultBackend|backend|ingressClassName|listeners|to)$`)
	guardKey   = regexp.MustCompile(`-source-range$|^global-auth-url$|^block-(cidrs|user-agents|referers)$|-snippet$|^enable-modsecurity$`)
)

// whyOpaque says why nothing shows of what a file holds, or returns "".
func whyOpaque(data []byte) string {
	switch start := data[:min(len(data), 256)]; {
	case ciphertext.Match(start):
		return "this is encrypted, and may hold a route or a policy; " + adviceDecrypt
	case lfsPointer.Match(start):
		return "this is a pointer of Git LFS in place of the file; run `git lfs pull`"
	}
	return ""
}

// namesSecrets reports whether the path of a file that cannot be looked into says that it
// holds Secrets or a chart's values, which can be done without.
func namesSecrets(name string) bool {
	name = filepath.ToSlash(name)
	return secretName.MatchString(name) && !guardName.MatchString(name)
}

func isEncrypted(value string) bool { return strings.HasPrefix(value, "ENC[AES256_GCM,") }

// holds reports whether a key or a value in a tree passes a test.
func holds(node *yaml.Node, test func(string) bool) bool {
	if node == nil {
		return false
	}
	for _, child := range node.Content {
		if holds(child, test) {
			return true
		}
	}
	return test(node.Value)
}

// showsRouting reports whether the keys of an encrypted object are those of a route or a guard.
func showsRouting(node *yaml.Node) bool {
	return slices.ContainsFunc(elements(node, "items"), showsRouting) ||
		slices.ContainsFunc(pairs(yamlfile.Field(node, "spec")), func(pair []*yaml.Node) bool { return routingKey.MatchString(pair[0].Value) }) ||
		slices.ContainsFunc(pairs(yamlfile.Field(node, "data")), func(pair []*yaml.Node) bool {
			return guardKey.MatchString(pair[0].Value) && isEncrypted(pair[1].Value)
		})
}

// skipEncrypted takes an object with values that SOPS has encrypted. It returns false
// if that can be read as it is written.
func (r *reader) skipEncrypted(d *document, node *yaml.Node, kind source.Kind) bool {
	watch, kindIsHidden := r.byKind[kind], isEncrypted(kind.Kind)
	skipped := source.Finding{Code: CodeSkipped, Severity: source.Note, File: d.file, Line: node.Line, Reason: reasonEncryptedSecret,
		Message: "this Secret is encrypted, so it is not read"}
	switch {
	case watch != nil && kind == kinds.Secret.Kind:
		r.noteCore(d, node, kind)
	case watch != nil && watch.Routes, (watch != nil || kindIsHidden) && showsRouting(node):
		d.hidesRouting = true
		d.err = &yamlfile.Error{File: d.file, Line: node.Line, Message: "this route or guard is encrypted with SOPS; " + adviceDecrypt}
		return true
	case !kindIsHidden:
		take(node, "sops")
		return false
	case index(node, "data") >= 0 || index(node, "stringData") >= 0:
		skipped.Message = "this Secret or ConfigMap is encrypted, so it is not read"
	default:
		skipped.Severity, skipped.Reason = source.Warning, reasonStray
		skipped.Message = "this shows no sign of a kind that is read, and is left out since it is encrypted"
		d.foreign = append(d.foreign, unopened(d.file))
	}
	d.findings = append(d.findings, skipped)
	return true
}
