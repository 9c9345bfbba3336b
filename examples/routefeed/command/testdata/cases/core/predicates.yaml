# Header names ignore case and query names do not; of repeats the first counts.
#= match -H 'x-env: a' http://a.test/h => header
#= match -H 'X-Env: A' http://a.test/h => rest
#= match http://a.test/q?Env=a => query
#= match http://a.test/q?env=a => rest
#= match http://a.test/q?Env=a&Env=b => query
#= match http://a.test/q?Env=b&Env=a => rest
#= match http://a.test/q?Env=%61 => query
#= match -H 'X-V: v12' http://a.test/r => pattern
#= match -H 'X-V: xv12' http://a.test/r => rest
#= match --method POST http://a.test/m/long => long
#= match --method POST http://a.test/m => post
#= match --method HEAD http://a.test/either => either
#= match http://a.test/or => either
#= match http://a.test/either => rest
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["a.test"]
  rules:
  - backendRefs: [{name: rest, port: 80}]
  - matches: [{path: {type: PathPrefix, value: '/h'}, headers: [{name: X-Env, value: a}, {name: x-env, value: b}]}]
    backendRefs: [{name: header, port: 80}]
  - matches: [{path: {type: PathPrefix, value: '/q'}, queryParams: [{name: Env, value: a}]}]
    backendRefs: [{name: query, port: 80}]
  - matches: [{path: {type: PathPrefix, value: '/r'}, headers: [{type: RegularExpression, name: X-V, value: 'v\d+'}]}]
    backendRefs: [{name: pattern, port: 80}]
  - matches: [{path: {type: PathPrefix, value: '/m'}, method: POST}]
    backendRefs: [{name: post, port: 80}]
  - matches: [{path: {type: PathPrefix, value: '/m/long'}}]
    backendRefs: [{name: long, port: 80}]
  - matches: [{path: {type: PathPrefix, value: '/either'}, method: HEAD}, {path: {type: PathPrefix, value: '/or'}}]
    backendRefs: [{name: either, port: 80}]
