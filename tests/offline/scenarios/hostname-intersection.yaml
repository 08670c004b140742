# The narrower of the route's and the listener's hostname is served, and a wildcard does not cover its apex.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec: {controllerName: tunnelgate.dev/controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80, hostname: "*.example.com"}]
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: narrower}
spec:
  parentRefs: [{name: edge}]
  hostnames: [a.b.example.com, "*.b.example.com", example.org]
  rules: [{matches: [{path: {value: /narrower}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wider}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["*.com"]
  rules: [{matches: [{path: {value: /wider}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: apex}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
