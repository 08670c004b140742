# Paths are decoded, escaped and anchored.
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
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {type: Exact, value: '/a.b/(c)+$*'}}], backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {value: /caf%C3%A9%20bar}}], backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {type: Exact, value: /dir/}}], backendRefs: [{name: web, port: 80}]}
