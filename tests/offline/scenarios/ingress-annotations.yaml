# Origin annotations are honoured. A login or a rewrite that cannot be served closes its Ingress.
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: cf}
spec:
  proxy: {mode: Never}
  cloudflareCredentialsSecretRef: {name: token}
  provision: {namePrefix: test}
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
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: tunnel}
spec:
  controller: tunnelgate.dev/controller
  parameters: {apiGroup: gateway.networking.k8s.io, kind: Gateway, scope: Namespace, namespace: default, name: edge}
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: admin}, spec: {ports: [{name: http, port: 80}]}}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: slow}
spec:
  connectTimeout: 1m
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: nginx
  annotations:
    nginx.ingress.kubernetes.io/backend-protocol: "HTTPS"
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    tunnelgate.dev/origin-settings: "slow"
spec:
  ingressClassName: tunnel
  rules:
    - host: "nginx.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: grpc
  annotations:
    nginx.ingress.kubernetes.io/backend-protocol: "GRPC"
spec:
  ingressClassName: tunnel
  rules:
    - host: "grpc.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: strrl
  annotations:
    cloudflare-tunnel-ingress-controller.strrl.dev/backend-protocol: "https"
    cloudflare-tunnel-ingress-controller.strrl.dev/proxy-ssl-verify: "on"
    cloudflare-tunnel-ingress-controller.strrl.dev/origin-server-name: "web.internal"
    cloudflare-tunnel-ingress-controller.strrl.dev/connect-timeout: "5s"
    cloudflare-tunnel-ingress-controller.strrl.dev/disable-dns-management: "true"
    cloudflare-tunnel-ingress-controller.strrl.dev/novelty: "1"
spec:
  ingressClassName: tunnel
  rules:
    - host: "strrl.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: bad
  annotations:
    cloudflare-tunnel-ingress-controller.strrl.dev/http2-origin: "maybe"
    example.com/team: "web"
spec:
  ingressClassName: tunnel
  rules:
    - host: "bad.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: open}
spec:
  ingressClassName: tunnel
  rules:
    - host: "app.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: login
  annotations:
    nginx.ingress.kubernetes.io/auth-url: "http://login.auth.svc"
spec:
  ingressClassName: tunnel
  rules:
    - host: "app.example.com"
      http:
        paths:
          - {path: "/admin", pathType: Prefix, backend: {service: {name: admin, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: regex
  annotations:
    nginx.ingress.kubernetes.io/rewrite-target: "/$2"
spec:
  ingressClassName: tunnel
  rules:
    - host: "app.example.com"
      http:
        paths:
          - {path: "/api(/|$)(.*)", pathType: ImplementationSpecific, backend: {service: {name: admin, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: canary
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
spec:
  ingressClassName: tunnel
  rules:
    - host: "app.example.com"
      http:
        paths:
          - {path: "/admin", pathType: Prefix, backend: {service: {name: admin, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: misspelt
  annotations:
    tunnelgate.dev/acess-policy: "staff"
spec:
  ingressClassName: tunnel
  rules:
    - host: "app.example.com"
      http:
        paths:
          - {path: "/ops", pathType: ImplementationSpecific, backend: {service: {name: admin, port: {number: 80}}}}
