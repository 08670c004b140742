# supportedKinds has the listed kinds that we serve, and only those attach.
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
    - {name: grpc, protocol: HTTP, port: 80, allowedRoutes: {kinds: [{kind: GRPCRoute}]}}
    - {name: mixed, protocol: HTTP, port: 81, allowedRoutes: {kinds: [{kind: HTTPRoute}, {kind: TCPRoute}]}}
    - {name: none, protocol: HTTP, port: 82, allowedRoutes: {kinds: [{group: example.com, kind: HTTPRoute}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge, sectionName: grpc}, {name: edge, sectionName: mixed}]
  hostnames: [example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
