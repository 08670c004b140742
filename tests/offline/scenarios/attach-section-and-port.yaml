# sectionName and port must pick one and the same listener.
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
  listeners:
    - {name: http, protocol: HTTP, port: 80, hostname: a.example.com}
    - {name: https, protocol: HTTPS, port: 443, hostname: b.example.com}
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: by-port}
spec:
  parentRefs: [{name: edge, port: 443}]
  rules: [{matches: [{path: {value: /port}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: by-name}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  rules: [{matches: [{path: {value: /name}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: neither}
spec:
  parentRefs: [{name: edge, sectionName: http, port: 443}, {name: edge, sectionName: absent}]
  rules: [{backendRefs: [{name: web, port: 80}]}]
