# A listener's policy covers its routes. Another namespace replaces it only where it is overridable.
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
  listeners:
    - {name: strict, protocol: HTTP, port: 80, hostname: "*.strict.example.com", allowedRoutes: {namespaces: {from: All}}}
    - {name: lax, protocol: HTTP, port: 80, hostname: "*.lax.example.com", allowedRoutes: {namespaces: {from: All}}}
    - {name: open, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: team}, spec: {ports: [{port: 80}]}}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: strict, namespace: default}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge, sectionName: strict}]
  allow: {emails: [ops@example.com]}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: lax, namespace: default}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge, sectionName: lax}]
  overridable: true
  allow: {emailDomains: [example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: expression, namespace: team}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [a.strict.example.com]
  rules: [{matches: [{path: {type: RegularExpression, value: /a.*}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: open, namespace: team}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [www.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: refused, namespace: team}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [b.strict.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: refused, namespace: team}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: refused}]
  public: true
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: own, namespace: default}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [c.strict.example.com]
  rules: [{filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: AccessPolicy, name: own}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: own, namespace: default}
spec:
  public: true
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: team}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [a.lax.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: hook, namespace: team}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [a.lax.example.com]
  rules: [{matches: [{path: {value: /hook}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: hook, namespace: team}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: hook}]
  public: true
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: both, namespace: team}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [d.strict.example.com, d.lax.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: typo}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: typo, namespace: default}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: typo, sectionName: htp}]
  allow: {emails: [ops@example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: typo, namespace: default}
spec:
  parentRefs: [{name: typo}]
  hostnames: [typo.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
