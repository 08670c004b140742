# Listeners that cannot be told apart are all refused, and still count their routes.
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
    - {name: one, protocol: HTTP, port: 80, hostname: a.example.com}
    - {name: two, protocol: HTTP, port: 80, hostname: a.example.com}
    - {name: plain, protocol: HTTP, port: 8443, hostname: b.example.com}
    - {name: secure, protocol: HTTPS, port: 8443, hostname: c.example.com}
    - {name: fine, protocol: HTTP, port: 80, hostname: d.example.com}
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  rules: [{backendRefs: [{name: web, port: 80}]}]
