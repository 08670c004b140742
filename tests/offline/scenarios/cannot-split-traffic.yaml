# Of several backends, the heaviest gets everything, then the first.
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
--- {apiVersion: v1, kind: Service, metadata: {name: blue}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: green}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - matches: [{path: {value: /heaviest}}]
      backendRefs: [{name: blue, port: 80, weight: 10}, {name: green, port: 80, weight: 90}]
    - {matches: [{path: {value: /first}}], backendRefs: [{name: blue, port: 80}, {name: green, port: 80}]}
    - {matches: [{path: {value: /lone}}], backendRefs: [{name: blue, port: 80, weight: 0}, {name: green, port: 80}]}
    - matches: [{path: {value: /broken}}]
      backendRefs: [{name: absent, port: 80, weight: 2}, {name: green, port: 80}]
