# Past the limit, which counts the final 404, the newest routes are refused whole.
# flags: --max-rules 5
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
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: old, creationTimestamp: "2020-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {value: /a}}], backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {value: /b}}], backendRefs: [{name: web, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: middle, creationTimestamp: "2022-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules: [{matches: [{path: {value: /c}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: new, creationTimestamp: "2024-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {value: /d}}], backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {value: /e}}], backendRefs: [{name: web, port: 80}]}
