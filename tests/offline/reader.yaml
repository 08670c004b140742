# What the manual's readers are taken to have: the chart's objects, and the Services that the examples name.
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: cloudflare}
spec:
  cloudflareCredentialsSecretRef: {name: cloudflare, namespace: tunnelgate-system}
  provision: {namePrefix: prod}
  dns: {enabled: true}
  access: {enabled: true}
  privateNetwork: {enabled: true, cidrs: [10.96.0.0/16]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cloudflare}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: cloudflare}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: tunnelgate-system}
spec:
  gatewayClassName: cloudflare
  listeners:
    - {name: https, protocol: HTTPS, port: 443, allowedRoutes: {namespaces: {from: All}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: cloudflare}
spec:
  controller: tunnelgate.dev/controller
  parameters: {apiGroup: gateway.networking.k8s.io, kind: Gateway, scope: Namespace, namespace: tunnelgate-system, name: edge}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: www, namespace: default}
spec: {selector: {app: www}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: git, namespace: default}
spec: {selector: {app: git}, ports: [{port: 22}]}
---
apiVersion: v1
kind: Service
metadata: {name: ingress-nginx-controller, namespace: ingress-nginx}
spec: {selector: {app: ingress-nginx-controller}, ports: [{port: 443}]}
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: shop}
spec: {selector: {app: db}, ports: [{port: 5432}]}
