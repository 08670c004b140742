# A policy needs the class's consent, and cannot weaken the class's access.
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: unasked}
spec:
  cloudflareCredentialsSecretRef: {name: token}
  provision: {namePrefix: unasked}
  proxy: {mode: Never}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: unasked}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: unasked}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: unasked}
spec:
  gatewayClassName: unasked
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: strict}
spec:
  cloudflareCredentialsSecretRef: {name: token}
  provision: {namePrefix: strict}
  access: {enabled: true}
  proxy: {mode: Never}
  originRequest: {access: {teamName: acme, audTag: [all]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: strict}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: strict}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: strict}
spec:
  gatewayClassName: strict
  listeners: [{name: http, protocol: HTTP, port: 80}]
--- {apiVersion: v1, kind: Service, metadata: {name: admin}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: one}
spec:
  parentRefs: [{name: unasked}]
  hostnames: ["one.example.com"]
  rules:
    - {backendRefs: [{name: admin, port: 80}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: one}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: one}]
  allow: {emails: [ops@example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: two}
spec:
  parentRefs: [{name: strict}]
  hostnames: ["two.example.com"]
  rules:
    - {backendRefs: [{name: admin, port: 80}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: two}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: two}]
  public: true
