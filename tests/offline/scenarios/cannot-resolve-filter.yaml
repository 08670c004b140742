# A filter that may be a guard fails closed, and its route stays accepted.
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
metadata: {name: missing}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - matches: [{path: {value: /missing}}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: absent}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: foreign}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - matches: [{path: {value: /foreign}}]
      filters: [{type: ExtensionRef, extensionRef: {group: traefik.io, kind: Middleware, name: auth}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: auth}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - matches: [{path: {value: /auth}}]
      filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: web, port: 80}}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: future}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules: [{matches: [{path: {value: /future}}], filters: [{type: RateLimit}], backendRefs: [{name: web, port: 80}]}]
