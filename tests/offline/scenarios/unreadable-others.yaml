# An unreadable Service, grant or OriginSettings fails only the rules that need it.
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
--- {apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: 80}}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: bad, namespace: shop}
spec: {from: everyone}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: bad}
spec: {scheme: gopher}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {value: /service}}], backendRefs: [{name: bad, port: 80}]}
    - {matches: [{path: {value: /grant}}], backendRefs: [{name: web, namespace: shop, port: 80}]}
    - matches: [{path: {value: /settings}}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: bad}}]
      backendRefs: [{name: web, port: 80}]
    - {backendRefs: [{name: web, port: 80}]}
