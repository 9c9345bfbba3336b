package controllers

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
)

// webhookForms has the annotations of ingress-nginx for which its webhook refuses another
// form, and which the dialect lets pass.
var webhookForms = []struct {
	name, advice string
	accepts      func(string) bool
}{
	{"client-body-buffer-size", "write a size such as 16k or 1m", regexp.MustCompile(`^(?i)\d+[bkmg]?$`).MatchString},
	{"x-forwarded-prefix", "write a path of letters, digits and - . _ ~ : / $", regexp.MustCompile(`^[-._~a-zA-Z0-9/:$]*$`).MatchString},
	{"http2-push-preload", "write true or false", func(text string) bool { _, err := strconv.ParseBool(text); return err == nil }},
}

func checkWebhook(o *resolve.Object) {
	for key, value := range o.Origin.Annotations.All() {
		if strings.HasPrefix(key, dialect.Nginx.Prefix) && strings.HasSuffix(key, "-snippet") && strings.TrimSpace(value) == "" {
			o.Findf(source.Warning, source.CodeInvalid, source.AnnotationField(key), "the webhook of ingress-nginx refuses even an empty snippet, unless snippets are allowed; remove it")
		}
	}
	for _, f := range webhookForms {
		key := dialect.Nginx.Prefix + f.name
		if value := o.Origin.Annotations.Get(key); value != "" && !f.accepts(strings.ReplaceAll(value, " ", "")) {
			o.Findf(source.Warning, source.CodeInvalid, source.AnnotationField(key), "the webhook of ingress-nginx refuses %q; %s", value, f.advice)
		}
	}
}
