# Isolation holds within a port, so a closed block repeats the wider rules of other ports.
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
    - {name: wide, protocol: HTTP, port: 80, hostname: "*.example.com"}
    - {name: narrow, protocol: HTTP, port: 80, hostname: admin.example.com}
    - {name: https, protocol: HTTPS, port: 443, hostname: "*.example.com"}
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: docs}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge, sectionName: wide}]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: docs}
spec:
  parentRefs: [{name: edge, sectionName: https}]
  rules: [{matches: [{path: {value: /docs}}], backendRefs: [{name: docs, port: 80}]}]
