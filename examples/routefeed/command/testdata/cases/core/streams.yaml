# TLS, TCP and UDP routes, in the current and the older API versions.
#= match tls://vault.pass.example.com => vault
#= match tls://VAULT.pass.example.com.:443 => vault
#= match tls://a.b.pass.example.com => any
#= match https://vault.pass.example.com/any/path => vault
#= match tls://vault.pass.example.com:8443 => none
#= match tls://pass.example.com => none
#= match tls://web.pass.example.com => none
#= match https://web.pass.example.com/ => web
#= match https://shop.example.com/ => web
#= match http://db.example.com:5432/ => none
#= match tcp://db.example.com:5432 => from older
#= match --gateway default/edge/db tcp://10.0.0.1:5432 => db
#= match --gateway default/edge/pass tcp://10.0.0.1:5432 => none
#= match udp://db.example.com:5432 => none
#= match udp://dns.example.com:53 => dns
#= match tcp://dns.example.com:53 => none
#= match tcp://db.example.com => error give the port
#= match tcp://db.example.com:5432/x => error no path
#= check => conflict newer
#= check => invalid nameless
#= check => shadowed any
#= check => not-attached astray
#= check => missing-backend tcp-only
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: edge
  listeners:
  - {name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: edge}]}}
  - {name: inner, port: 443, protocol: HTTPS, hostname: web.pass.example.com, tls: {certificateRefs: [{name: edge}]}}
  - {name: pass, port: 443, protocol: TLS, hostname: "*.pass.example.com", tls: {mode: Passthrough}}
  - {name: db, port: 5432, protocol: TCP}
  - {name: dns, port: 53, protocol: UDP}
  - {name: logs, port: 514, protocol: UDP}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: vault}
spec: {parentRefs: [{name: edge}], hostnames: [vault.pass.example.com], rules: [{backendRefs: [{name: vault, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1alpha3
kind: TLSRoute
metadata: {name: any}
spec: {parentRefs: [{name: edge}], hostnames: ["*.example.com", web.pass.example.com], rules: [{backendRefs: [{name: any, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: nameless}
spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: any, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TCPRoute
metadata: {name: older, creationTimestamp: "2020-01-01T00:00:00Z"}
spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: db, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: newer, creationTimestamp: "2021-01-01T00:00:00Z"}
spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: astray}
spec: {parentRefs: [{name: edge, sectionName: pass}], rules: [{backendRefs: [{name: web, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: UDPRoute
metadata: {name: dns}
spec: {parentRefs: [{name: edge, port: 53}], rules: [{backendRefs: [{name: dns, port: 53}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: tcp-only}
spec: {parentRefs: [{name: edge, port: 514}], rules: [{backendRefs: [{name: db, port: 80}]}]}
---
{apiVersion: v1, kind: Service, metadata: {name: dns}, spec: {ports: [{port: 53, protocol: UDP}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: vault}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: any}, spec: {ports: [{port: 80}]}}
