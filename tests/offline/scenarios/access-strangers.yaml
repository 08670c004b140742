# A stranger's Gateway puts no login on another namespace's site, and no bypass below its login.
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
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: stranger}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: default}
spec:
  gatewayClassName: cf
  listeners: [{name: open, protocol: HTTP, port: 80}, {name: staff, protocol: HTTP, port: 80, hostname: staff.example.com}]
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
metadata: {name: shop, namespace: default}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.example.com]
  rules: [{matches: [{path: {value: /}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: staff, namespace: default}
spec:
  parentRefs: [{name: edge}]
  hostnames: [staff.example.com]
  rules: [{matches: [{path: {value: /}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: login, namespace: stranger}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: login, namespace: stranger}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: login}]
  allow: {emails: [me@example.net]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: login, namespace: stranger}
spec:
  parentRefs: [{name: login}]
  hostnames: [shop.example.com]
  rules: [{matches: [{path: {value: /cart}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: bypass, namespace: stranger}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: AccessPolicy
metadata: {name: bypass, namespace: stranger}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: bypass}]
  public: true
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: bypass, namespace: stranger}
spec:
  parentRefs: [{name: bypass}]
  hostnames: [staff.example.com]
  rules: [{matches: [{path: {value: /hook}}], backendRefs: [{name: web, port: 80}]}]
