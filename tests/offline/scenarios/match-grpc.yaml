# gRPC matches rank by the length of the service, then of the method.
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
--- {apiVersion: v1, kind: Service, metadata: {name: rpc}, spec: {ports: [{port: 443}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: rpc}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {backendRefs: [{name: rpc, port: 443}]}
    - {matches: [{method: {method: Check}}], backendRefs: [{name: rpc, port: 443}]}
    - {matches: [{method: {service: shop.Cart}}], backendRefs: [{name: rpc, port: 443}]}
    - {matches: [{method: {service: .shop.Cart, method: Add}}], backendRefs: [{name: rpc, port: 443}]}
    - matches: [{method: {type: RegularExpression, service: 'shop\.v1\..+', method: Get|List}}]
      backendRefs: [{name: rpc, port: 443}]
