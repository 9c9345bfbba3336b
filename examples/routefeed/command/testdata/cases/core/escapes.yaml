# Escapes of unreserved characters are decoded, in requests and in rules.
#= match http://a.test/%61dmin => admin
#= match http://a.test/open/%2e%2e/admin => admin
#= match http://a.test/open/.%2E/admin/x => admin
#= match http://a.test/../../admin => admin
#= match http://a.test/open/..%2Fadmin => open
#= match http://a.test/open/... => open
#= match http://a.test/admin/.. => rest
#= match http://a.test/%2561dmin => rest
#= match http://a.test/admin%2fx => rest
#= match http://a.test/admin;x => rest
#= match http://a.test/admin#top => admin
#= match http://a.test/~ann => home
#= match http://a.test/caf%c3%a9 => cafe
#= match http://a.test/café => cafe
#= match http://a.test/a%20b => space
#= match http://a.test/open//../admin => open
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a}
spec:
  rules:
  - host: "a.test"
    http:
      paths:
      - {path: '/admin', pathType: Prefix, backend: {service: {name: admin, port: {number: 80}}}}
      - {path: '/open', pathType: Prefix, backend: {service: {name: open, port: {number: 80}}}}
      - {path: '/', pathType: Prefix, backend: {service: {name: rest, port: {number: 80}}}}
      - {path: '/%7Eann', pathType: Prefix, backend: {service: {name: home, port: {number: 80}}}}
      - {path: '/café', pathType: Exact, backend: {service: {name: cafe, port: {number: 80}}}}
      - {path: '/a%20b', pathType: Exact, backend: {service: {name: space, port: {number: 80}}}}
