# A policy guards its targets. A rule's beats the route's, and a route below a protected prefix is told so.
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
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: admin}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: hook}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["app.example.com"]
  rules:
    - {backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {value: "/admin/help"}}], backendRefs: [{name: web, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: admin}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["app.example.com"]
  rules:
    - {matches: [{path: {value: "/admin"}}], backendRefs: [{name: admin, port: 80}]}
    - {name: hook, matches: [{path: {value: "/admin/hook"}}], backendRefs: [{name: hook, port: 80}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: admin}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: admin}]
  allow: {emails: [ops@example.com], groups: [staff]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: hook}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: admin, sectionName: hook}]
  public: true
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: younger}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: admin}]
  allow: {emails: [ops@example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: calls}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["rpc.example.com"]
  rules:
    - {matches: [{method: {service: shop.Admin}}], backendRefs: [{name: admin, port: 80}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: calls}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: GRPCRoute, name: calls}]
  allow: {emails: [ops@example.com]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: tunnel}
spec:
  controller: tunnelgate.dev/controller
  parameters: {apiGroup: gateway.networking.k8s.io, kind: Gateway, namespace: default, name: edge}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: chart, annotations: {tunnelgate.dev/access-policy: chart}}
spec:
  ingressClassName: tunnel
  rules: [{host: chart.example.com}]
  defaultBackend: {service: {name: admin, port: {number: 80}}}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: chart}
spec:
  targetRefs: [{group: networking.k8s.io, kind: Ingress, name: chart}]
  allow: {emails: [ops@example.com]}
