# A value that we cannot follow refuses its own listener alone.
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
    - {name: http, protocol: HTTP, port: 80}
    - {name: ip, protocol: HTTP, port: 80, hostname: 192.0.2.1}
    - {name: from, protocol: HTTP, port: 81, allowedRoutes: {namespaces: {from: Neighbours}}}
    - {name: selector, protocol: HTTP, port: 82, allowedRoutes: {namespaces: {from: Selector}}}
    - {name: passthrough, protocol: HTTPS, port: 443, tls: {mode: Passthrough}}
