# A rule with a header, redirect, path rewrite or CORS filter answers 500 in its place.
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
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - matches: [{path: {value: /request}}]
      filters: [{type: RequestHeaderModifier, requestHeaderModifier: {remove: [X-User]}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /response}}]
      filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {remove: [Server]}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /redirect}}]
      filters: [{type: RequestRedirect, requestRedirect: {scheme: https, hostname: example.org}}]
    - matches: [{path: {value: /rewrite}}]
      filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplaceFullPath, replaceFullPath: /}}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /cors}}]
      filters: [{type: CORS, cors: {allowOrigins: ["*"]}}]
      backendRefs: [{name: web, port: 80}]
    - {matches: [{path: {value: /backend}}], backendRefs: [{name: web, port: 80, filters: [{type: CORS, cors: {}}]}]}
    - {backendRefs: [{name: web, port: 80}]}
