# A leading dot does not make a service name longer.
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
--- {apiVersion: v1, kind: Service, metadata: {name: old}, spec: {ports: [{port: 443}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: new}, spec: {ports: [{port: 443}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: old, creationTimestamp: "2020-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules: [{matches: [{method: {service: shop.Cart, method: Add}}], backendRefs: [{name: old, port: 443}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: new, creationTimestamp: "2024-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules: [{matches: [{method: {service: .shop.Cart}}], backendRefs: [{name: new, port: 443}]}]
