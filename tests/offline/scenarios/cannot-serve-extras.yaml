# Mirrors, timeouts, retries and session persistence are served without.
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
    - matches: [{path: {value: /mirror}}]
      filters: [{type: RequestMirror, requestMirror: {backendRef: {name: absent, port: 80}}}]
      backendRefs: [{name: web, port: 80}]
    - {matches: [{path: {value: /timeouts}}], timeouts: {request: 5s}, backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {value: /retry}}], retry: {attempts: 3}, backendRefs: [{name: web, port: 80}]}
    - matches: [{path: {value: /session}}]
      sessionPersistence: {type: Cookie}
      backendRefs: [{name: web, port: 80}]
