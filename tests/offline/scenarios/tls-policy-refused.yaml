# A policy with its own CA or SANs answers 500, and never falls back to plain text.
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
--- {apiVersion: v1, kind: Service, metadata: {name: ca}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: sans}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: ca}
spec:
  targetRefs: [{group: "", kind: Service, name: ca}]
  validation: {hostname: ca.internal, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: sans}
spec:
  targetRefs: [{group: "", kind: Service, name: sans}]
  validation: {hostname: a.internal, wellKnownCACertificates: System, subjectAltNames: [{type: URI, uri: "spiffe://a"}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {value: /ca}}], backendRefs: [{name: ca, port: 80}]}
    - {matches: [{path: {value: /sans}}], backendRefs: [{name: sans, port: 80}]}
