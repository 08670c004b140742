# An Ingress's paths rank among those of routes, and its default backend after all of them, on its own hosts only.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec:
  controllerName: tunnelgate.dev/controller
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: tunnel}
spec:
  controller: tunnelgate.dev/controller
  parameters: {apiGroup: gateway.networking.k8s.io, kind: Gateway, scope: Namespace, namespace: default, name: edge}
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: api}, spec: {ports: [{name: http, port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: exact}, spec: {ports: [{name: http, port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: fallback}, spec: {ports: [{name: http, port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: newer}, spec: {ports: [{name: http, port: 80}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a-old}
spec:
  ingressClassName: tunnel
  defaultBackend: {service: {name: fallback, port: {number: 80}}}
  rules:
    - host: "app.example.com"
      http:
        paths:
          - {path: "/api/", pathType: Prefix, backend: {service: {name: api, port: {name: http}}}}
          - {path: "/api", pathType: Exact, backend: {service: {name: exact, port: {number: 80}}}}
          - {path: "/docs/*", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
          - {path: "/port", pathType: Prefix, backend: {service: {name: web, port: {name: grpc}}}}
          - {path: /bucket, pathType: Prefix, backend: {resource: {apiGroup: example.com, kind: Bucket, name: static}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: b-old}
spec:
  ingressClassName: tunnel
  defaultBackend: {service: {name: fallback, port: {number: 80}}}
  rules:
    - host: "shared.example.com"
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: c-new}
spec:
  ingressClassName: tunnel
  rules:
    - host: "shared.example.com"
      http:
        paths:
          - {path: "", pathType: ImplementationSpecific, backend: {service: {name: newer, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: more}
spec:
  parentRefs: [{name: edge}]
  hostnames: [app.example.com]
  rules: [{matches: [{path: {value: /api/v2}}], backendRefs: [{name: newer, port: 80}]}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: wild}
spec:
  ingressClassName: tunnel
  rules:
    - host: "*.example.org"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
