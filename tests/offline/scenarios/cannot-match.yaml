# A header, query, method or unknown match is dropped, and its backend is not published.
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
--- {apiVersion: v1, kind: Service, metadata: {name: admin}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{headers: [{name: X-Admin, value: "1"}]}], backendRefs: [{name: admin, port: 80}]}
    - {matches: [{queryParams: [{name: admin, value: "1"}]}], backendRefs: [{name: admin, port: 80}]}
    - {matches: [{path: {type: Glob, value: /admin/*}}], backendRefs: [{name: admin, port: 80}]}
    - {matches: [{method: POST}, {path: {value: /public}}], backendRefs: [{name: web, port: 80}]}
