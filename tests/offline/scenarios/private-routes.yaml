# A PrivateRoute opens only what its class consents to, and nothing becomes public.
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: cf}
spec:
  proxy: {mode: Never}
  cloudflareCredentialsSecretRef: {name: token}
  provision: {namePrefix: test}
  privateNetwork: {enabled: true, cidrs: [10.96.0.0/16, "fd00::/64"], hostnames: ["*.lan"]}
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
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: own}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
--- {apiVersion: v1, kind: Service, metadata: {name: dual-stack, namespace: shop}, spec: {selector: {app: a}, clusterIP: 10.96.0.5, clusterIPs: [10.96.0.5, "fd00::5"]}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: dual-stack, namespace: shop}, spec: {parentRef: {name: edge, namespace: default}, service: {name: dual-stack}}}
--- {apiVersion: v1, kind: Service, metadata: {name: half-outside, namespace: shop}, spec: {selector: {app: a}, clusterIPs: [10.96.0.6, "fd01::6"]}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: half-outside, namespace: shop}, spec: {parentRef: {name: edge, namespace: default}, service: {name: half-outside}}}
--- {apiVersion: v1, kind: Service, metadata: {name: headless, namespace: shop}, spec: {selector: {app: a}, clusterIP: None}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: headless, namespace: shop}, spec: {parentRef: {name: edge, namespace: default}, service: {name: headless}}}
--- {apiVersion: v1, kind: Service, metadata: {name: no-selector, namespace: shop}, spec: {clusterIP: 10.96.0.7}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: no-selector, namespace: shop}, spec: {parentRef: {name: edge, namespace: default}, service: {name: no-selector}}}
--- {apiVersion: v1, kind: Service, metadata: {name: external, namespace: shop}, spec: {selector: {app: a}, type: ExternalName, externalName: nas.lan}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: external, namespace: shop}, spec: {parentRef: {name: edge, namespace: default}, service: {name: external}}}
--- {apiVersion: v1, kind: Service, metadata: {name: login-without-consent, namespace: shop}, spec: {selector: {app: a}, clusterIP: 10.96.0.8}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: login-without-consent, namespace: shop}, spec: {parentRef: {name: edge, namespace: default}, service: {name: login-without-consent}}}
--- {apiVersion: v1, kind: Service, metadata: {name: traffic-policy, namespace: shop}, spec: {selector: {app: a}, clusterIP: 10.96.0.9}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: traffic-policy, namespace: shop}, spec: {parentRef: {name: edge, namespace: default}, service: {name: traffic-policy}}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: second, namespace: shop}, spec: {parentRef: {name: edge, namespace: default}, service: {name: dual-stack}}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: missing, namespace: shop}, spec: {parentRef: {name: edge, namespace: default}, service: {name: missing}}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: unadmitted, namespace: shop}, spec: {parentRef: {name: own, namespace: default}, service: {name: dual-stack}}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: tenants-range, namespace: shop}, spec: {parentRef: {name: edge, namespace: default}, cidr: 10.96.1.0/24}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: range, namespace: default}, spec: {parentRef: {name: edge, namespace: default}, cidr: 10.96.1.7/24}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: wider, namespace: default}, spec: {parentRef: {name: edge, namespace: default}, cidr: 10.0.0.0/8}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: nas, namespace: default}, spec: {parentRef: {name: edge, namespace: default}, hostname: nas.lan}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: other-name, namespace: default}, spec: {parentRef: {name: edge, namespace: default}, hostname: example.com}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: PrivateRoute, metadata: {name: wildcard, namespace: default}, spec: {parentRef: {name: edge, namespace: default}, hostname: "*.a.lan"}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: AccessPolicy, metadata: {name: p, namespace: shop}, spec: {targetRefs: [{group: tunnelgate.dev, kind: PrivateRoute, name: login-without-consent}], allow: {emails: [a@example.com]}}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: TrafficPolicy, metadata: {name: p, namespace: shop}, spec: {targetRefs: [{group: tunnelgate.dev, kind: PrivateRoute, name: traffic-policy}], addresses: {allow: [203.0.113.0/24]}}}
