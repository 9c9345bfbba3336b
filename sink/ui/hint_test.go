package ui_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAnswerForIngressNginxHintsAtTheDialect(t *testing.T) {
	page, f := follow(t)
	for _, class := range []string{"nginx", "other"} {
		f.Apply("{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: " + class + "}, spec: {controller: k8s.io/ingress-" + class + "}}")
		f.Apply("{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: " + class + "}, spec: {ingressClassName: " + class + ", rules: [{host: " + class +
			".test, http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}")
	}
	assert.Contains(t, body(t, page, "explain?url=http://nginx.test/a"), "--dialect nginx")
	assert.Contains(t, body(t, page, "explain?url=http://nginx.test/ab"), "--dialect nginx")
	assert.NotContains(t, body(t, page, "explain?url=http://other.test/a"), "--dialect nginx")
}
