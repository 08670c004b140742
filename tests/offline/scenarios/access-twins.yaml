# A route that is guarded under one parent is not served openly under another, whichever comes first.
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: cf}
spec:
  cloudflareCredentialsSecretRef: {name: token}
  provision: {namePrefix: cf}
  access: {enabled: true}
  proxy: {mode: Never}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: cf}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: default}
spec:
  gatewayClassName: cf
  listeners: [{name: open, protocol: HTTP, port: 8080}, {name: staff, protocol: HTTP, port: 80}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: staff, namespace: default}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge, sectionName: staff}]
  allow: {emails: [ops@example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: first, namespace: default}
spec:
  parentRefs: [{name: edge, sectionName: staff}, {name: edge, sectionName: open}]
  hostnames: [first.example.com]
  rules: [{matches: [{path: {value: /}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: last, namespace: default}
spec:
  parentRefs: [{name: edge, sectionName: open}, {name: edge, sectionName: staff}]
  hostnames: [last.example.com]
  rules: [{matches: [{path: {value: /}}], backendRefs: [{name: web, port: 80}]}]
