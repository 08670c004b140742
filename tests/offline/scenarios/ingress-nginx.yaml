# On direct rules, what may be a guard closes its Ingress, and the rest is served without. A stranger's redirect or canary touches nothing.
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
  listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: tunnel}
spec:
  controller: tunnelgate.dev/controller
  parameters: {apiGroup: gateway.networking.k8s.io, kind: Gateway, scope: Namespace, namespace: default, name: edge}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: team}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: login, namespace: auth}, spec: {ports: [{port: 80}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: soft
  namespace: default
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: "50m"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/limit-rps: "10"
    nginx.ingress.kubernetes.io/enable-cors: "true"
    nginx.ingress.kubernetes.io/affinity: "cookie"
    nginx.ingress.kubernetes.io/app-root: "/start"
    nginx.ingress.kubernetes.io/from-to-www-redirect: "true"
    nginx.ingress.kubernetes.io/server-alias: "alias.example.com, idle.example.com"
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
spec:
  ingressClassName: tunnel
  rules: [{host: soft.example.com, http: {paths: [{path: "/", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: idle
  namespace: default
  annotations:
    nginx.ingress.kubernetes.io/use-regex: "true"
    nginx.ingress.kubernetes.io/rewrite-target: "/"
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/whitelist-source-range: "0.0.0.0/0"
    nginx.ingress.kubernetes.io/enable-modsecurity: "false"
spec:
  ingressClassName: tunnel
  rules: [{host: idle.example.com, http: {paths: [{path: "/", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: bare
  namespace: default
spec:
  ingressClassName: tunnel
  rules: [{host: bare.example.com}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: hidden
  namespace: default
  annotations:
    nginx.ingress.kubernetes.io/permanent-redirect: "https://example.org/"
spec:
  ingressClassName: tunnel
  rules: [{host: hidden.example.com, http: {paths: [{path: "/", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: lan
  namespace: default
  annotations:
    nginx.ingress.kubernetes.io/whitelist-source-range: "10.0.0.0/8, 192.168.0.0/16"
spec:
  ingressClassName: tunnel
  rules: [{host: lan.example.com, http: {paths: [{path: "/", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: errors
  namespace: default
  annotations:
    nginx.ingress.kubernetes.io/custom-http-errors: "404"
    haproxy.org/request-redirect: "example.org"
spec:
  ingressClassName: tunnel
  rules: [{host: errors.example.com, http: {paths: [{path: "/docs", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: ungranted
  namespace: default
  annotations:
    nginx.ingress.kubernetes.io/auth-url: "http://login.auth.svc.cluster.local/verify"
spec:
  ingressClassName: tunnel
  rules: [{host: ungranted.example.com, http: {paths: [{path: "/", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: outside
  namespace: default
  annotations:
    nginx.ingress.kubernetes.io/auth-url: "http://sso.example.org/verify"
spec:
  ingressClassName: tunnel
  rules: [{host: outside.example.com, http: {paths: [{path: "/", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: traefik
  namespace: default
  annotations:
    traefik.ingress.kubernetes.io/router.middlewares: "default-login@kubernetescrd"
spec:
  ingressClassName: tunnel
  rules: [{host: traefik.example.com, http: {paths: [{path: "/", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shared
  namespace: default
spec:
  ingressClassName: tunnel
  rules: [{host: shared.example.com, http: {paths: [{path: "/", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: stranger
  namespace: team
  annotations:
    nginx.ingress.kubernetes.io/app-root: "/team"
    nginx.ingress.kubernetes.io/server-snippet: "rewrite ^ https://example.net redirect;"
spec:
  ingressClassName: tunnel
  rules: [{host: shared.example.com, http: {paths: [{path: "/team", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: stray-canary
  namespace: team
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-weight: "100"
spec:
  ingressClassName: tunnel
  rules: [{host: shared.example.com, http: {paths: [{path: "/", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
