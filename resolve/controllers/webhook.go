package controllers

import (
	"regexp"
	"strings"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
)

var boolean = regexp.MustCompile(`^(1|t|T|true|True|TRUE|0|f|F|false|False|FALSE)$`)

// webhookForms has the annotations of ingress-nginx for which its webhook refuses another
// form, and which the dialect lets pass.
var webhookForms = []struct {
	name, advice string
	form         *regexp.Regexp
}{
	{"client-body-buffer-size", "write a size such as 16k or 1m", regexp.MustCompile(`^(?i)\d+[bkmg]?$`)},
	{"x-forwarded-prefix", "write a path of letters, digits and - . _ ~ : / $", regexp.MustCompile(`^[-._~a-zA-Z0-9/:$]*$`)},
	{"http2-push-preload", "write true or false", boolean},
}

func checkWebhook(o *resolve.Object) {
	for key, value := range o.Origin.Annotations.All() {
		if strings.HasPrefix(key, dialect.Nginx.Prefix) && strings.HasSuffix(key, "-snippet") && strings.TrimSpace(value) == "" {
			o.Findf(source.Warning, source.CodeInvalid, source.AnnotationField(key), "the webhook of ingress-nginx refuses even an empty snippet, unless snippets are allowed; remove it")
		}
	}
	for _, f := range webhookForms {
		key := dialect.Nginx.Prefix + f.name
		if value := o.Origin.Annotations.Get(key); value != "" && !f.form.MatchString(strings.ReplaceAll(value, " ", "")) {
			o.Findf(source.Warning, source.CodeInvalid, source.AnnotationField(key), "the webhook of ingress-nginx refuses %q; %s", value, f.advice)
		}
	}
}
