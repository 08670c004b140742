# Exact paths come first, then expressions by age, then prefixes by length, across routes.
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
  listeners: [{name: http, protocol: HTTP, port: 80}]
--- {apiVersion: v1, kind: Service, metadata: {name: old}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: new}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: old, creationTimestamp: "2020-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {value: /}}], backendRefs: [{name: old, port: 80}]}
    - {matches: [{path: {value: /a}}], backendRefs: [{name: old, port: 80}]}
    - {matches: [{path: {type: RegularExpression, value: '/a/.+'}}], backendRefs: [{name: old, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: new, creationTimestamp: "2024-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {value: /a/b/}}], backendRefs: [{name: new, port: 80}]}
    - {matches: [{path: {type: RegularExpression, value: '/[a-z]/[0-9]+'}}], backendRefs: [{name: new, port: 80}]}
    - {matches: [{path: {type: Exact, value: /a}}], backendRefs: [{name: new, port: 80}]}
