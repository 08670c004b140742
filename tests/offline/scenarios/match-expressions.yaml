# An expression matches the whole path, and is dropped unless Go reads it as we do.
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
    - {matches: [{path: {type: RegularExpression, value: '/a|/b'}}], backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {type: RegularExpression, value: '(?i)^/img/\d+$'}}], backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {type: RegularExpression, value: '/a)|(/b'}}], backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {type: RegularExpression, value: '/(?=admin)'}}], backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {type: RegularExpression, value: '/(a{100}){11}'}}], backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {type: RegularExpression, value: '/[a&&b]'}}], backendRefs: [{name: web, port: 80}]}
