# A TrafficPolicy needs the proxy. One that is missing, astray or not valid closes its route.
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
--- {apiVersion: v1, kind: Service, metadata: {name: login, namespace: auth}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: login, namespace: auth}
spec:
  from: [{group: tunnelgate.dev, kind: TrafficPolicy, namespace: default}]
  to: [{group: "", kind: Service}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: TrafficPolicy
metadata: {name: wide, namespace: default}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge}]
  maxBodySize: 10Mi
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: plain}
spec:
  parentRefs: [{name: edge}]
  hostnames: [plain.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: TrafficPolicy
metadata: {name: login, namespace: default}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: login}]
  forwardAuth: {url: "http://login.auth.svc/verify"}
  addresses: {deny: [203.0.113.66]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: login}
spec:
  parentRefs: [{name: edge}]
  hostnames: [login.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: TrafficPolicy
metadata: {name: invalid, namespace: default}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: invalid}]
  addresses: {allow: [office]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: invalid}
spec:
  parentRefs: [{name: edge}]
  hostnames: [invalid.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: TrafficPolicy
metadata: {name: empty, namespace: default}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: empty}]
  basicAuh: {secretRef: {name: users}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: empty}
spec:
  parentRefs: [{name: edge}]
  hostnames: [empty.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: TrafficPolicy
metadata: {name: astray, namespace: default}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: astray, sectionName: admn}]
  countries: {allow: [DE]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: astray}
spec:
  parentRefs: [{name: edge}]
  hostnames: [astray.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: missing}
spec:
  parentRefs: [{name: edge}]
  hostnames: [missing.example.com]
  rules: [{filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: TrafficPolicy, name: absent}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: tunnelgate.dev/v1alpha1
kind: TrafficPolicy
metadata: {name: named, namespace: default}
spec:
  basicAuth: {secretRef: {name: users}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: named
  namespace: default
  annotations:
    tunnelgate.dev/traffic-policy: "named"
spec:
  ingressClassName: tunnel
  rules: [{host: named.example.com, http: {paths: [{path: "/admin", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]
