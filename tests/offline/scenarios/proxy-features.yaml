# The proxy serves what cloudflared cannot, and all the rest too.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: cf}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: cf}
spec:
  cloudflareCredentialsSecretRef: {name: cloudflare}
  tunnelID: 11111111-1111-4111-8111-111111111111
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: next}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [app.example.com]
  rules:
    - matches: [{path: {value: /canary}, headers: [{name: x-canary, value: "1"}]}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /filter}}]
      filters: [{type: RequestHeaderModifier, requestHeaderModifier: {remove: [x-user]}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /split}}]
      backendRefs: [{name: web, port: 80, weight: 9}, {name: next, port: 80}]
    - matches: [{path: {value: /timeout}}]
      timeouts: {request: 5s}
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /host}}]
      filters: [{type: URLRewrite, urlRewrite: {hostname: inner.example.com}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /sticky}}]
      sessionPersistence: {type: Cookie}
      backendRefs: [{name: web, port: 80}]
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: plain}
spec:
  parentRefs: [{name: edge}]
  hostnames: [plain.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: calls}
spec:
  parentRefs: [{name: edge}]
  hostnames: [grpc.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
