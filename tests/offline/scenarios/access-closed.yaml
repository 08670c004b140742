# A target answers 503 whenever its policy cannot be put in force.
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
--- {apiVersion: v1, kind: Service, metadata: {name: admin}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: regex}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["regex.example.com"]
  rules:
    - {matches: [{path: {type: RegularExpression, value: "/a.*"}}], backendRefs: [{name: admin, port: 80}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: regex}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: regex}]
  allow: {emails: [ops@example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: hostless}
spec:
  parentRefs: [{name: edge}]
  rules:
    - {matches: [{path: {value: "/hostless"}}], backendRefs: [{name: admin, port: 80}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: hostless}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: hostless}]
  allow: {emails: [ops@example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: empty}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["empty.example.com"]
  rules:
    - {backendRefs: [{name: admin, port: 80}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: empty}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: empty}]
  allow: {}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: astray}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["astray.example.com"]
  rules:
    - {name: admin, backendRefs: [{name: admin, port: 80}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: astray}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: astray, sectionName: amdin}]
  allow: {emails: [ops@example.com]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: misspelt}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: amdin}]
  allow: {emails: [ops@example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: early}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["early.example.com"]
  rules:
    - {filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: AccessPolicy, name: absent}}], backendRefs: [{name: admin, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: outranked}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["outranked.example.com"]
  rules:
    - {name: all, filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: AccessPolicy, name: strict}}], backendRefs: [{name: admin, port: 80}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: lax}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: outranked, sectionName: all}]
  public: true
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: strict}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: outranked}]
  allow: {emails: [ops@example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: first}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["same.example.com"]
  rules:
    - {backendRefs: [{name: admin, port: 80}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: first}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: first}]
  allow: {emails: [ops@example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: second}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["same.example.com"]
  rules:
    - {matches: [{path: {type: Exact, value: /}}], backendRefs: [{name: admin, port: 80}]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: second}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: second}]
  allow: {emails: [ops@example.com]}
