# A listener with filters is refused and keeps its hostname, and so is a Gateway that asks for a private address.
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
    - {name: all, protocol: HTTP, port: 80}
    - {name: admin, protocol: HTTP, port: 80, hostname: admin.example.com, filters: {requests: [{type: ExternalAuth}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: inner}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
  addresses: [{type: Hostname, routability: Cluster}]
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: default}
spec:
  parentRefs: [{name: edge, namespace: default}]
  hostnames: [admin.example.com, www.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: inner, namespace: default}
spec:
  parentRefs: [{name: inner}]
  hostnames: [inner.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
