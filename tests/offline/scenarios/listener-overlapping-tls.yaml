# HTTPS listeners whose hostnames overlap on a port are marked, and served.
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
    - {name: wide, protocol: HTTPS, port: 443, hostname: "*.example.com"}
    - {name: narrow, protocol: HTTPS, port: 443, hostname: a.example.com}
    - {name: apart, protocol: HTTPS, port: 443, hostname: example.org}
