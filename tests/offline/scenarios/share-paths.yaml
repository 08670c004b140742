# A route is told when another namespace takes a path of its hostname.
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
  listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: team}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: default}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: own, namespace: default}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [example.com]
  rules: [{matches: [{path: {value: /own}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: login, namespace: team}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [example.com]
  rules: [{matches: [{path: {value: /login}}], backendRefs: [{name: web, port: 80}]}]
