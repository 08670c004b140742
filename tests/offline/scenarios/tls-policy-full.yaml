# A policy whose status has no room for our Gateway cannot be used.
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
kind: BackendTLSPolicy
metadata: {name: web}
spec:
  targetRefs: [{group: "", kind: Service, name: web}]
  validation: {hostname: web.internal, wellKnownCACertificates: System}
status:
  ancestors:
    - {controllerName: example.com/other, ancestorRef: {name: other-1}}
    - {controllerName: example.com/other, ancestorRef: {name: other-2}}
    - {controllerName: example.com/other, ancestorRef: {name: other-3}}
    - {controllerName: example.com/other, ancestorRef: {name: other-4}}
    - {controllerName: example.com/other, ancestorRef: {name: other-5}}
    - {controllerName: example.com/other, ancestorRef: {name: other-6}}
    - {controllerName: example.com/other, ancestorRef: {name: other-7}}
    - {controllerName: example.com/other, ancestorRef: {name: other-8}}
    - {controllerName: example.com/other, ancestorRef: {name: other-9}}
    - {controllerName: example.com/other, ancestorRef: {name: other-10}}
    - {controllerName: example.com/other, ancestorRef: {name: other-11}}
    - {controllerName: example.com/other, ancestorRef: {name: other-12}}
    - {controllerName: example.com/other, ancestorRef: {name: other-13}}
    - {controllerName: example.com/other, ancestorRef: {name: other-14}}
    - {controllerName: example.com/other, ancestorRef: {name: other-15}}
    - {controllerName: example.com/other, ancestorRef: {name: other-16}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
